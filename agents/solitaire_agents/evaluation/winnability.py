"""What the solver can say of a report's deals without a long search."""

from collections.abc import Sequence

from solitaire_agents.common.rows import Row
from solitaire_agents.evaluation.records import Played, starting_game, variant_of
from solitaire_agents.evaluation.survey import Verdict
from solitaire_agents.evaluation.verdicts import shipped_verdicts
from solitaire_env import Solution, solve


def is_winnable(settings: Row, deal: int) -> bool | None:
    """Whether a deal can be won, or None if that is not known."""
    if settings["deals"] == "winnable":
        return True
    verdict = _quick_verdict(settings, deal, most_cards=False)
    if verdict is None or verdict.status == "unknown":
        return None
    return verdict.status == "winnable"


def solver_cards(settings: Row, games: Sequence[Played]) -> list[int] | None:
    """Return the cards of the solver's line on each game's deal, or None if some would take long to find."""
    if settings["deals"] == "winnable":
        return [variant_of(settings).engine.definition.CARDS] * len(games)
    cards = []
    for game in games:
        verdict = _quick_verdict(settings, game.deal, most_cards=True)
        if verdict is None:
            return None
        cards.append(verdict.cards)
    return cards


def _quick_verdict(settings: Row, deal: int, most_cards: bool) -> Verdict | Solution | None:
    """Return the shipped verdict, or else the solver's own in a game whose deals it solves quickly."""
    variant = variant_of(settings)
    if settings["deals"] == "numbered" and deal in shipped_verdicts(variant):
        return shipped_verdicts(variant)[deal]
    if variant.engine.definition.SOLVES_QUICKLY:
        return solve(starting_game(settings, deal), most_cards=most_cards)
    return None
