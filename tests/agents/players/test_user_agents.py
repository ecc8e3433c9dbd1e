"""What a user's own agent is handed, and how `play` treats its answers."""

import copy
import pickle

import numpy as np
import pytest

from helpers import LANES, lanes, wander
from solitaire_agents import Agent, SearchAgent
from solitaire_agents.players.adapters import as_agent
from solitaire_agents.players.base import teacher_values
from solitaire_agents.players.playing import play
from solitaire_env import Game, States


def home_first(game):
    return min(game.legal_moves(), key=lambda move: (not move.endswith("f"), move == "draw"))


class Peeker(Agent):
    """Notes each stock that it is shown, the next card first."""

    def __init__(self):
        super().__init__()
        self.stocks = []

    def act(self, game):
        self.stocks += States.of([game]).hidden().tolist()
        return "draw"

    def probabilities(self, game):
        return {self.act(game): 1.0}

    def action_values(self, states):
        self.stocks += states.hidden().tolist()
        return np.zeros(states.action_masks().shape)

    predict = action_values


class BatchPeeker(Peeker):
    def act_batch(self, games):
        return [self.act(game) for game in games]

    def actions(self, states):
        return self.action_values(states).argmax(1)


QUESTIONS = {
    "play": lambda agent, game: play(agent, [game.copy()], max_steps=1),
    "act": lambda agent, game: agent.act(game),
    "probabilities": lambda agent, game: agent.probabilities(game),
    "actions": lambda agent, game: agent.actions(States.of([game])),
    "action_values": lambda agent, game: teacher_values(agent)(States.of([game])),
    "predict": lambda agent, game: agent.predict(States.of([game])),
}


@pytest.mark.parametrize("kind", [Peeker, BatchPeeker])
@pytest.mark.parametrize("question", QUESTIONS)
def test_whatever_a_users_agent_is_handed_has_a_reshuffled_stock_unless_it_is_asked_for(question, kind):
    game, peeker = wander(Game(LANES, deal=20_001), 9), kind()
    for asked, options in ((game, {}), (game.shuffle_hidden(1), {}), (game, {"fair": False})):
        QUESTIONS[question](as_agent(peeker, LANES, **options), asked)
    fair, fair_for_another_order, unfair = peeker.stocks
    assert fair == fair_for_another_order != unfair == States.of([game]).hidden()[0].tolist()
    assert sorted(fair) == sorted(unfair)


def test_a_subclass_that_is_asked_for_actions_directly_gets_reshuffled_stocks_too():
    peeker, states = Peeker(), States.deal(LANES, 3, seed=0)
    peeker.actions(states)
    assert all(seen != true for seen, true in zip(peeker.stocks, states.hidden().tolist(), strict=True))


def test_a_fair_copy_shows_neither_the_deal_nor_the_stock_of_its_start():
    game, handed = wander(Game(LANES, deal=20_001), 9), []
    as_agent(lambda game: handed.append(game), LANES).act(game)
    assert (handed[0].deal, handed[0].moves) == (None, game.moves)
    assert handed[0].rewound().position()["stock"] != game.rewound().position()["stock"]


def test_home_first_is_kept_from_loops_by_default():
    def cards(**options):
        games = [Game(LANES, deal=deal) for deal in range(20_001, 20_021)]
        assert play(as_agent(home_first, LANES, **options), games, max_steps=300) == [0] * 20
        return np.mean([game.cards for game in games]), all(game.lost for game in games)

    (kept, all_ended), (looping, all_looping_ended) = cards(), cards(no_repeat=False)
    assert (all_ended, all_looping_ended) == (True, False)
    assert kept > looping + 5


def test_every_copy_of_the_handed_game_offers_the_moves_of_the_loop_rule():
    game, handed = lanes("5D 4S / 5H / 2D / 2D"), []
    game.play("t1-t2")
    as_agent(lambda game: handed.append(game), LANES, observation="cards").act(game)
    view = handed[0]
    for twin in (
        view,
        view.copy(),
        view.rewound(1),
        view.shuffle_hidden(),
        copy.deepcopy(view),
        pickle.loads(pickle.dumps(view)),
    ):
        assert (twin.legal_moves(), twin.observe().tolist()) == (["draw"], game.observe("cards").tolist())


def test_a_legal_move_outside_the_loop_rule_is_played_and_an_illegal_one_is_counted():
    answers, game = iter(["t1-t2", "t2-t1", "t3-f", "no move", "t1-t2"]), lanes("5D 4S / 5H / 2D / 2D")
    assert play(as_agent(lambda game: next(answers), LANES), [game], max_steps=5) == [2]
    assert game.moves == ["t1-t2", "t2-t1", "t1-t2"]
    with pytest.raises(ValueError, match="t3-f is illegal"):
        play(as_agent(lambda game: "t3-f", LANES), [game], strict=True)
    with pytest.raises(TypeError, match="must return a move"):
        play(as_agent(lambda game: None, LANES), [game])


def test_an_agent_with_no_act_batch_plays_one_game_to_its_end_before_the_next():
    counts = []
    play(
        as_agent(lambda game: counts.append(game.move_count) or "draw", LANES), [Game(LANES), Game(LANES)], max_steps=2
    )
    assert counts == [0, 1, 0, 1]


def test_a_users_agent_is_identified_only_by_a_version_of_its_own():
    class Declared(Peeker):
        version = "2"

    class MySearch(SearchAgent):
        pass

    on_instance, variant = Peeker(), Game(LANES).variant
    on_instance.version = "3"
    assert [as_agent(agent, LANES).identified for agent in (home_first, Peeker(), MySearch())] == [False] * 3
    assert [as_agent(agent, LANES).identified for agent in (Declared(), on_instance, "greedy", "value")] == [True] * 4
    on_instance.seed = 4
    assert as_agent(on_instance, LANES).version_for(variant) == "3, seed 4"
    shown = as_agent(Declared(), LANES, fair=False, no_repeat=False, observation="cards")
    assert shown.version_for(variant) == "2, observation cards, no_repeat=False, saw the stock"
