"""The rules of Shady Lanes in words, for a player who reads them in a prompt."""

_SHARED = (
    "Two decks. Bring all 104 cards to the eight foundations, which start with an ace and rise to the king. "
    "Move one card at a time: the top card of a tableau pile or of the waste, or a reserve card. "
    "The tableau builds down in alternating colours (C and S are black, H and D red). "
    "draw turns the next card of the stock onto the waste; there is one pass through the stock. "
    "No card is ever played to the reserve, or taken back from a foundation. "
)
RULES_IN_BRIEF = {
    "standard": _SHARED + "Foundations build by suit. A reserve card may go only to the tableau, and its slot is "
    "refilled from the stock. An empty pile takes only a king.",
    "pysol": _SHARED + "Foundations build by colour. A reserve card may also go to a foundation, and its slot is "
    "refilled from the waste, or else from the stock. An empty pile takes only a reserve card.",
}
