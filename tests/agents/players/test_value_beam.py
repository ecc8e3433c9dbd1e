import pytest

from helpers import LANES
from solitaire_agents import solve_deals
from solitaire_agents.common.rows import read_rows
from solitaire_agents.evaluation.survey import COLUMNS, solve_with_values
from solitaire_agents.players.value.beam import beam_pass, widening_beam
from solitaire_agents.players.value.files import shipped_weights
from solitaire_env import Game, solve
from verdicts import SweepJob, improve

PYSOL = "ShadyLanesPySol-v0"


def after(game, moves):
    for move in moves:
        game.play(move)
    return game


@pytest.mark.bounds
@pytest.mark.parametrize("options", [{}, {"head_start": 7}, {"rules": "pysol"}, {"rules": "pysol", "when_stuck": True}])
@pytest.mark.parametrize("width", [1, 40])
def test_a_beams_line_replays_from_the_middle_of_a_game(options, width):
    game = Game(LANES, 20_001, **options)
    for _ in range(5):
        game.play(game.legal_moves()[-1])
    found = beam_pass(game, shipped_weights(game.variant), width)
    before = game.cards
    assert after(game, found.moves).cards == found.cards
    # The narrowest pass may find nothing, and then gives an empty line.
    assert found.cards > before or (width, found.moves) == (1, [])
    assert game.won == (found.status == "winnable")


@pytest.mark.parametrize("budget", [1, 6000, 100_000])
def test_the_beam_keeps_to_its_budget(budget):
    game = Game(LANES, 20_001, head_start=3)
    assert widening_beam(game, shipped_weights(game.variant), budget).nodes <= budget
    assert solve_with_values(game, budget).nodes <= budget


def test_the_value_network_wins_deals_that_the_plain_solver_leaves_undecided():
    deals, budget = [20_010, 20_011, 20_030, 20_040, 20_053], 45_000
    plain = [solve(Game(PYSOL, deal), budget) for deal in deals]
    survey = solve_deals(PYSOL, deals, max_nodes=budget)
    assert all(verdict.cards >= found.cards for verdict, found in zip(survey.verdicts, plain, strict=True))
    assert survey.count("winnable") > sum(found.status == "winnable" for found in plain)


def test_improving_verdicts_keeps_the_better_line_of_each_deal(tmp_path):
    path, variant, deals = tmp_path / "verdicts.csv", Game(LANES).variant, [27]
    cards = []
    for budget in (300, 60_000, 300):
        improve(path, SweepJob(variant, budget, set()), deals)
        cards.append(sum(row["cards"] for row in read_rows(path, COLUMNS)))
    assert cards[0] < cards[1] == cards[2]
    assert list(tmp_path.iterdir()) == [path]
