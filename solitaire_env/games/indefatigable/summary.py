"""The rules of Indefatigable in words, for a player who reads them in a prompt."""

_SHARED = (
    "One deck, all face up. Bring all 52 cards to the four foundations, which build up by suit from the ace. "
    "Move one card at a time, from the top of a pile. It goes on a card of its own suit that is one rank higher or "
    "lower, or into an empty pile. No card is taken back from a foundation. "
    "redeal gathers the piles from left to right without a shuffle, "
)
RULES_IN_BRIEF = {
    "standard": _SHARED + "each from bottom to top, and lays the cards out again in packs of four.",
    "pysol": _SHARED + "each from top to bottom, and lays the cards out again from the last one, in packs of four.",
    "rows": _SHARED + "each from bottom to top, and deals the cards one at a time across the twelve piles.",
}
