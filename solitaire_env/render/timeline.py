"""A game position by position, with an agent's choices and each move's cost: the data of the replay page."""

import math
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from solitaire_env.cards import KING, NAMES
from solitaire_env.play.game import Game
from solitaire_env.play.notation import parse_move
from solitaire_env.render import faces
from solitaire_env.render.layout import Layout, Place, move_places
from solitaire_env.render.text import redeals_left, result_of, title_line
from solitaire_env.solver.mistakes import Mistake
from solitaire_env.utils.checks import real_number

#: A move that costs at least this many cards is marked. Smaller estimates are mostly noise.
MIN_COSTLY = 0.5
#: The page lists so many moves of a position: the played one, the best one, and the agent's likeliest.
MOVES_LISTED = 7
_PROBABILITY_DIGITS = 4
_CARD_DIGITS = 2


class JudgedMove(Protocol):
    """What one played move cost, as in the steps that `solitaire_agents.review` returns.

    It may also have an attribute `tied`. If that is True, the page says that the move costs nothing, and not that it
    is the best.
    """

    @property
    def move(self) -> str:
        """The move that was played."""

    @property
    def best(self) -> str:
        """The best move in its place."""

    @property
    def cost(self) -> float:
        """How many fewer cards are expected home after the played move than after the best."""

    @property
    def exact(self) -> bool:
        """Whether the figures are proved, and not estimated."""

    @property
    def expected(self) -> float:
        """The cards expected home at the end of the game, before the move."""


@dataclass(frozen=True)
class Frame:
    """One position of a game, and the decision that was taken there."""

    game: Game
    #: The move that came next. The last position has none.
    played: str | None
    #: The agent's probabilities, its one choice, or None where there is no agent.
    policy: dict[str, float] | str | None
    judged: JudgedMove | None
    #: The solver's proof that the next move lost the game, or None.
    mistake: Mistake | None

    @property
    def cost(self) -> float:
        """The cards that the next move cost; 0 without a review."""
        return self.judged.cost if self.judged else 0.0

    @property
    def is_costly(self) -> bool:
        """Whether the next move cost enough to be marked."""
        return self.cost >= MIN_COSTLY


def figure(cards: float, exact: bool) -> str:
    """Write a number of cards: `3` or `0.33` where it is exact, else `2.4`. Only 0 is written as 0."""
    text = f"{cards:.1f}"
    if exact:
        text = f"{cards:.{_CARD_DIGITS}f}".rstrip("0").rstrip(".")
    if cards and not float(text):
        return np.format_float_positional(cards, precision=1, fractional=False)
    return text


def in_cards(cards: float, exact: bool) -> str:
    """Write a number of cards in words, such as `1 card` or `about 2.4 cards`."""
    number = figure(cards, exact)
    words = "1 card" if number == "1" else f"{number} cards"
    return words if exact else f"about {words}"


def frames_of(
    game: Game,
    policy: Sequence[Mapping[str, float] | str] | None,
    review: Sequence[JudgedMove] | None,
    mistake: Mistake | None,
) -> list[Frame]:
    """Check that the annotations belong to the game, and pair them with its positions. `Replay` has the arguments."""
    if not isinstance(game, Game):
        raise TypeError(f"a replay shows a Game, such as env.unwrapped.game, not {reprlib.repr(game)}")
    moves = game.moves
    if policy is not None and len(policy) not in (len(moves), len(moves) + 1):
        raise ValueError(f"the policy has {len(policy):,} entries, and the game has {len(moves):,} moves")
    if review is not None and [step.move for step in review] != moves:
        raise ValueError("the review is of another game: its moves are not the moves played")
    if mistake is not None and [*mistake.before.moves, mistake.move] != moves[: mistake.index + 1]:
        raise ValueError("the mistake is of another game: its moves are not the moves played")
    frames = []
    position = game.rewound()
    for index, played in enumerate([*moves, None]):
        entry = judged = proved_mistake = None
        if policy is not None and index < len(policy):
            entry = _checked_policy(position, policy[index])
        if review is not None and played:
            judged = _checked_judgement(position, review[index])
        if mistake is not None and mistake.certain and mistake.index == index:
            proved_mistake = mistake
        frames.append(Frame(position.copy(), played, entry, judged, proved_mistake))
        if played:
            position.play(played)
    return frames


def _checked_judgement(game: Game, judged: JudgedMove) -> JudgedMove:
    _legal(game, judged.best)
    for name, cards in (("cost", judged.cost), ("expected cards", judged.expected)):
        if not math.isfinite(cards):
            raise ValueError(f"the {name} of move {game.move_count + 1} must be a number, not {cards}")
    return judged


def _checked_policy(game: Game, entry: Mapping[str, float] | str) -> dict[str, float] | str:
    if isinstance(entry, str):
        return _legal(game, entry)
    return {_legal(game, move): real_number(f"the probability of {move}", share, 0, 1) for move, share in entry.items()}


def _legal(game: Game, typed: str) -> str:
    action = parse_move(game.definition, typed)
    if action not in game.legal_actions():
        raise ValueError(f"{game.definition.MOVES[action]} is not legal after {game.move_count} moves of this game")
    return game.definition.MOVES[action]


def expected_cards(frames: Sequence[Frame]) -> list[float]:
    """The cards expected before each move, and then the result if the game is over. Empty without a review."""
    expected = [float(frame.judged.expected) for frame in frames if frame.judged]
    end = frames[-1].game
    if expected and (end.won or end.lost):
        expected.append(end.cards)
    return expected


def axis(frames: Sequence[Frame]) -> tuple[int, int]:
    """The fewest and the most cards on a plot of the game. Both are whole suits."""
    end = frames[-1].game
    all_cards = end.definition.CARDS
    most = int(max([end.cards, *expected_cards(frames)]))
    low = frames[0].game.cards // KING * KING
    high = (most // KING + 1) * KING
    return min(low, all_cards - KING), min(high, all_cards)


def page_data(frames: Sequence[Frame], agent_name: str) -> dict[str, Any]:
    """Everything that the page's script shows, ready for JSON. The script knows none of the game's rules.

    A pile is named by its index in `piles`. The stock's cards are left out: a frame has only their number.
    """
    game = frames[-1].game
    layout = Layout(game.definition)
    zones = [zone for zone in game.definition.ZONES if zone.key != "stock"]
    # The place of the stock comes first. In a game without a stock it shows the redeals left.
    places: list[Place] = [("stock", 0), *((zone.key, index) for zone in zones for index in range(zone.piles))]
    written: list[dict[str, Any]] = []
    before: list[list[int]] = [[] for _ in places]
    for frame in frames:
        piles = frame.game.piles()
        now = [[] if key == "stock" else piles[key][index] for key, index in places]
        fields = {"changes": _changes(before, now), "home": frame.game.cards, **_decision(frame, places)}
        if game.definition.HAS_STOCK:
            fields["stock"] = len(piles["stock"][0])
        if game.definition.REDEALS is not None:
            fields["redeals"] = redeals_left(frame.game)
        written.append(fields)
        before = now
    return {
        "title": title_line(game),
        "agent": agent_name,
        "result": result_of(game) or "unfinished",
        "cards": game.definition.CARDS,
        "minCostly": MIN_COSTLY,
        "expected": [round(cards, _CARD_DIGITS) for cards in expected_cards(frames)],
        "axis": axis(frames),
        "columns": layout.columns,
        "piles": [{"zone": key, "index": index, "cell": layout.cell[key, index]} for key, index in places],
        "foundationSuits": game.definition.FOUNDATION_SUITS,
        "pips": faces.PIPS,
        "frames": written,
    }


def _changes(before: list[list[int]], now: list[list[int]]) -> list[list[int | str]]:
    """For each pile that changed: its index, how many of its cards stay, and the names of the cards put on them."""
    changes: list[list[int | str]] = []
    for pile, (old, new) in enumerate(zip(before, now, strict=True)):
        if old != new:
            shorter = min(len(old), len(new))
            kept = shorter if old[:shorter] == new[:shorter] else 0
            changes.append([pile, kept, *(NAMES[card] for card in new[kept:])])
    return changes


def _decision(frame: Frame, places: list[Place]) -> dict[str, Any]:
    """A frame's fields about its next move. A listed move is its name, source, target and probability, if any."""
    probabilities = frame.policy if isinstance(frame.policy, dict) else {}
    fields: dict[str, Any] = {
        "played": frame.played,
        "chosen": frame.policy if isinstance(frame.policy, str) else None,
        "best": frame.judged and _legal(frame.game, frame.judged.best),
        "winning": frame.mistake and _legal(frame.game, frame.mistake.winning_moves[0]),
    }
    likeliest = sorted(probabilities, key=probabilities.__getitem__, reverse=True)
    listed = list(dict.fromkeys(filter(None, [*fields.values(), *likeliest])))[:MOVES_LISTED]
    listed.sort(key=lambda move: probabilities.get(move, 0), reverse=True)
    fields["moves"] = []
    for move in listed:
        row: list[str | float] = [move, *map(places.index, move_places(frame.game, move))]
        if probabilities:
            row.append(round(probabilities.get(move, 0), _PROBABILITY_DIGITS))
        fields["moves"].append(row)
    if frame.judged:
        fields |= _verdict(frame.judged, frame.is_costly)
    if frame.mistake:
        fields["neededSight"] = frame.mistake.needed_sight
    return {name: value for name, value in fields.items() if value is not None}


def _verdict(judged: JudgedMove, is_costly: bool) -> dict[str, str | float | bool]:
    """A frame's fields about what its move cost. The figures are written here, so the page and the picture agree."""
    fields: dict[str, str | float | bool] = {"outlook": in_cards(judged.expected, judged.exact)}
    if judged.cost:
        fields["costWords"] = in_cards(judged.cost, judged.exact)
    if is_costly:
        fields["cost"] = float(judged.cost)
        fields["costFigure"] = figure(judged.cost, judged.exact)
    if getattr(judged, "tied", False):  # A review of one's own need not have it.
        fields["tied"] = True
    return fields
