"""Positions as dicts of card names: written from a state, and read, as people type them, into one."""

import re
import reprlib
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from solitaire_env import games
from solitaire_env.cards import ACE, DECK_SIZE, NAMES, SUITS, Card, parse_card, rank, squeeze, suit
from solitaire_env.engine.dealer import Dealer, new_generator
from solitaire_env.engine.variant import Variant, redeal_count
from solitaire_env.games.protocol import UNLIMITED, Definition, Fields, Piles, Position, State, Zone
from solitaire_env.jit import Array
from solitaire_env.utils.checks import is_sequence

_ONE_PILE = ("stock", "waste")
#: An error names at most so many doubled cards, and so many missing ones.
_FAULTS_NAMED = 4
_MISSING_NAMED = 8


def write_position(definition: Definition, state: State) -> Position:
    """The state as a dict of piles of card names."""
    position: Position = {}
    for key, piles in definition.read_piles(state).items():
        named = [[NAMES[card] for card in pile] for pile in piles]
        if key == "reserve":
            position[key] = [pile[0] if pile else None for pile in named]
        else:
            position[key] = named[0] if key in _ONE_PILE else named
    if definition.REDEALS is not None:
        position["redeals_left"] = None if state["redeals"] == UNLIMITED else int(state["redeals"])
    return position


def read_position(variant: Variant, position: Any) -> bytes:
    """Check a position, and return the bytes of its state."""
    definition = variant.engine.definition
    fields = _tidy_keys(position)
    allowed: list[str] = [zone.key for zone in definition.ZONES]
    if definition.REDEALS is not None:
        allowed.append("redeals_left")
    for key in fields:
        if key not in allowed:
            raise ValueError(f"a position of {definition.NAME} has no {reprlib.repr(key)}, only {', '.join(allowed)}")
    piles: Piles = {zone.key: _read_zone(zone, fields) for zone in definition.ZONES}
    state: Array = variant.blank.copy()
    _check_deck(definition, piles)
    _check_heights(definition, piles)
    piles["foundations"] = _order_foundations(definition, int(state["rules"][0]), piles["foundations"])

    lowest = min(map(len, piles["foundations"]))
    if variant.head_start and lowest < _dealt_height(variant):
        raise ValueError(
            f"this position is not one of head start {variant.head_start}: a foundation has {lowest} cards"
        )

    definition.write_piles(Fields(state), piles)
    state["cards"] = sum(map(len, piles["foundations"]))
    if "redeals_left" in fields:
        state["redeals"] = redeal_count("redeals_left", _as_count(fields["redeals_left"]))
    return state.tobytes()


def _dealt_height(variant: Variant) -> int:
    """The cards on each foundation at the start of any deal."""
    dealt = Dealer(variant, "random").next_episode(new_generator(0))
    return int(dealt.state()["cards"][0]) // len(variant.engine.definition.FOUNDATION_SUITS)


def game_of(position: Any) -> str:
    """The id of the game whose keys and piles are most like those of the position."""
    fields = _tidy_keys(position)
    if "tableau" not in fields:
        raise ValueError("this is neither a saved game nor a position: it has no 'format' and no 'tableau'")

    def distance(game_id: str) -> tuple[int, int]:
        definition = games.find(game_id)
        piles = len(fields["tableau"]) if isinstance(fields["tableau"], list) else 0
        return len({zone.key for zone in definition.ZONES} ^ set(fields)), abs(definition.PILES - piles)

    return min(games.REGISTRY, key=distance)


def _tidy_keys(position: Any) -> dict[str, Any]:
    if not isinstance(position, Mapping):
        raise TypeError(f"a position is a dict of piles, not {reprlib.repr(position)}")
    fields: dict[str, Any] = {}
    for typed, value in position.items():
        key = squeeze(re.sub(r"(?<=\w)[ -](?=\w)", "_", str(typed))).lower()
        if key in fields:
            raise ValueError(f"the position has {reprlib.repr(key)} twice")
        fields[key] = value
    return fields


def _as_count(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,9}", squeeze(value)):
        return int(squeeze(value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _label(key: str, index: int) -> str:
    if key in _ONE_PILE:
        return f"the {key}"
    return f"foundation {index + 1}" if key == "foundations" else f"{key} {key[0]}{index + 1}"


def _read_zone(zone: Zone, fields: dict[str, Any]) -> list[list[Card]]:
    if zone.key not in fields:
        raise ValueError(f"the position has no {zone.key!r}")
    given = [fields[zone.key]] if zone.key in _ONE_PILE else fields[zone.key]
    if zone.key == "reserve" and isinstance(given, str):
        given = _split(given)
    if not is_sequence(given) or len(given) != zone.piles:
        found = len(given) if is_sequence(given) else reprlib.repr(given)
        what = "slots (null for an empty one)" if zone.key == "reserve" else "piles ([] for an empty one)"
        raise ValueError(f"{zone.key} must be a list of {zone.piles} {what}, not {found}")
    return [_read_pile(_label(zone.key, index), pile) for index, pile in enumerate(given)]


def _split(text: str) -> list[str]:
    """The cards in `"2H, 10 ♥ qs"`."""
    joined = re.sub(r"(?i)(?<![^\s,;])(10|[2-9atjqk])\s+(?=[cshd♠-♧❤])", r"\1", text)
    return [word for word in re.split(r"[\s,;]+", joined) if squeeze(word)]


def _read_pile(label: str, pile: Any) -> list[Card]:
    if pile is None:
        return []
    names = _split(pile) if isinstance(pile, str) else pile
    if not is_sequence(names):
        raise ValueError(f"{label} must be a list of cards, not {reprlib.repr(pile)}")
    try:
        return [parse_card(name) for name in names]
    except ValueError as error:
        raise ValueError(f"{label}: {error}") from None


def _check_deck(definition: Definition, piles: Piles) -> None:
    places: defaultdict[Card, list[str]] = defaultdict(list)
    for key, zone in piles.items():
        for index, pile in enumerate(zone):
            for card in pile:
                places[card].append(_label(key, index))
    faults = [
        f"{NAMES[card]} is doubled: it appears {len(where)} times, in {' and '.join(where[:_FAULTS_NAMED])}"
        for card, where in places.items()
        if len(where) > definition.DECKS
    ][:_FAULTS_NAMED]
    missing = [NAMES[card] for card in range(1, DECK_SIZE + 1) for _ in range(definition.DECKS - len(places[card]))]
    if missing:
        named = ", ".join(missing[:_MISSING_NAMED])
        if len(missing) > _MISSING_NAMED:
            named += f" and {len(missing) - _MISSING_NAMED} more"
        faults.append(f"{named} {'is' if len(missing) == 1 else 'are'} missing")
    if faults:
        raise ValueError("; ".join(faults))


def _check_heights(definition: Definition, piles: Piles) -> None:
    """Refuse a pile that play could make outgrow its room. Whatever play makes of a position that passes, passes."""
    for zone in definition.ZONES:
        for index, pile in enumerate(piles[zone.key]):
            too_tall = f"{_label(zone.key, index)} is too tall: it has {len(pile)} cards"
            limit = zone.room if zone.key in ("tableau", "waste") else zone.tallest
            if len(pile) > limit:
                raise ValueError(f"{too_tall}, and the limit is {limit}")
            if zone.key != "tableau":
                continue
            for top, card in pairwise(pile[zone.tallest - 1 :]):
                if not definition.builds_on_tableau(card, top):
                    raise ValueError(
                        f"{too_tall}. Any above the first {zone.tallest} must follow the rules, and {NAMES[card]} "
                        f"does not go on {NAMES[top]}"
                    )


def _order_foundations(definition: Definition, rules: int, given: list[list[Card]]) -> list[list[Card]]:
    """Check each foundation, and move those that are not at a place of their ace's suit to one."""
    for index, pile in enumerate(given):
        label = _label("foundations", index)
        if pile and rank(pile[0]) != ACE:
            raise ValueError(f"{label} must start with an ace, not {NAMES[pile[0]]}")
        for top, card in pairwise(pile):
            if not definition.builds_on_foundation(rules, card, top):
                raise ValueError(f"{label} is broken: {NAMES[card]} does not follow {NAMES[top]}")

    wanted = [SUITS.index(letter) for letter in definition.FOUNDATION_SUITS]
    ordered = [pile if pile and suit(pile[0]) == wanted[index] else [] for index, pile in enumerate(given)]
    for index, pile in enumerate(given):
        if pile and suit(pile[0]) != wanted[index]:
            free = next(i for i, wanted_suit in enumerate(wanted) if wanted_suit == suit(pile[0]) and not ordered[i])
            ordered[free] = pile
    return ordered
