"""The mask offers the legal moves to the positions visited least, in every env, `Game` and `States`."""

import pickle
import random
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from helpers import INDEFATIGABLE, LANES, VARIANTS, assert_same, indefatigable, label, lanes, sample
from referee import Referee
from solitaire_env import Game, States, action_mask
from solitaire_env.engine.kernels.arguments import MAX_HISTORY
from solitaire_env.env.batch import Batch
from solitaire_env.env.options import EnvOptions

pytestmark = pytest.mark.bounds


def offered(game, mask):
    return sorted(game.definition.MOVES[action] for action in np.flatnonzero(mask))


def dither(game, chance):
    """Mostly a move within the tableau, whatever the mask, so that positions come up again and again."""
    moves = game.legal_moves()
    return chance.choices(moves, [1 if move[0] == "t" and move[-1] != "f" else 0.02 for move in moves])[0]


def shuttled():
    """A game in which every move leads back, and not all equally often."""
    game = lanes("5D 4S / 5H / 5H / 2D", stock=None)
    for move in ("t1-t2", "t2-t3", "t3-t2", "t2-t1"):
        game.play(move)
    return game


@pytest.mark.parametrize(("game_id", "options"), VARIANTS, ids=label)
def test_every_mask_offers_the_moves_to_the_positions_visited_least(game_id, options):
    referee, chance = Referee(game_id, **options), random.Random(0)
    env, envs = gym.make(game_id, head_start=8, **options), gym.make_vec(game_id, 1, head_start=8, **options)
    info, infos = env.reset(seed=2)[1], envs.reset(seed=2)[1]
    game, states, been = env.unwrapped.game, envs.unwrapped.get_states(), Counter()
    while not (game.won or game.lost) and game.move_count < 80:
        position = game.position()
        been[str(sorted(position.items()))] += 1
        visits = {move: been[str(sorted(referee.play(position, move).items()))] for move in game.legal_moves()}
        assert offered(game, game.action_mask()) == [move for move in visits if visits[move] == min(visits.values())]
        assert {move: game.visits()[game.definition.ACTION_OF[move]] for move in visits} == visits
        others = [info["action_mask"], action_mask(env), infos["action_mask"][0], action_mask(envs)[0]]
        assert (np.array([*others, states.action_masks()[0]]) == game.action_mask()).all()
        action = game.definition.ACTION_OF[dither(game, chance)]
        info, infos, states = env.step(action)[4], envs.step([action])[4], states.step([action])


def test_a_legal_move_outside_the_mask_is_still_played():
    env = gym.make(LANES, illegal="raise")
    env.reset(options={"position": lanes("5D 4S / 5H / 2D / 2D").position()})
    game = env.unwrapped.game
    assert offered(game, env.step(game.definition.ACTION_OF["t1-t2"])[4]["action_mask"]) == ["draw"]
    assert not env.step(game.definition.ACTION_OF["t2-t1"])[4]["illegal"]
    assert game.moves == ["t1-t2", "t2-t1"]


def test_a_redeal_that_changes_nothing_is_not_offered():
    game = indefatigable("QD KD", tops="KC KS KH JD", redeals=None)
    assert "redeal" in game.legal_moves()
    assert "redeal" not in offered(game, game.action_mask())


@pytest.mark.parametrize(
    "carry",
    [
        lambda game: game.copy(),
        lambda game: game.shuffle_hidden(1),
        lambda game: game.rewound(4),
        lambda game: pickle.loads(pickle.dumps(game)),
        lambda game: States.of([Game(LANES), game, game])[1:].game(-1),
        lambda game: States.concatenate([States.of([game]), States.deal(LANES, 2), States.of([game])]).game(3),
        lambda game: pickle.loads(pickle.dumps(States.of([game, game])[1])).shuffle_hidden(0).game(0),
        lambda game: States.of([game.rewound(3)]).outcomes([game.episode.actions[3]])[0].game(0),
        lambda game: States.of([game]).game(0).rewound(),
        lambda game: pickle.loads(pickle.dumps(States.of([game]).game(0))),
    ],
    ids=range(10),
)
def test_the_history_goes_wherever_the_game_does(carry):
    twin = carry(shuttled())
    assert offered(twin, twin.action_mask()) == ["t1-t3"]
    assert offered(twin, twin.action_mask(no_repeat=False)) == ["t1-t2", "t1-t3"]
    twin.play("t1-t3")
    twin.undo()
    assert_same(twin.visits(), shuttled().visits())


def test_successors_are_all_legal_moves_and_remember_their_parent():
    games = [shuttled(), lanes("5D 4S / 5H / 2D / 2D")]
    children, parents, actions = States.of(games).successors()
    assert actions.tolist() == games[0].legal_actions() + games[1].legal_actions()
    for index, (parent, action) in enumerate(zip(parents, actions, strict=True)):
        expected = games[parent].copy()
        expected.play(action)
        assert_same(children.game(index).visits(), expected.visits())


def test_a_start_position_begins_with_no_history():
    game = lanes("5D 4S / 5H / 2D / 2D")
    game.play("t1-t2")
    for make in (gym.make, gym.make_vec):
        assert offered(game, make(LANES, deals=[game]).reset()[1]["action_mask"].ravel()) == ["draw", "t2-t1"]


def test_a_long_game_counts_its_latest_positions():
    start = lanes("5D 4S / 5H / 5H / 2D")
    envs = gym.make_vec(LANES, 1, max_episode_steps=None)
    envs.reset(options={"position": start.position()})
    game, states = start.copy(), States.of([start])
    there, back, aside = (game.definition.ACTION_OF[move] for move in ("t1-t2", "t2-t1", "t1-t3"))
    for action in [aside, game.definition.ACTION_OF["t3-t1"], *[there, back] * (MAX_HISTORY + 9)]:
        game.play(action)
        envs.step([action])
        states = states.step([action])
        if game.move_count == 1000:
            assert game.visits()[[there, aside]].tolist() == [499, 1]
    for twin in (game, states.game(0), envs.unwrapped.get_states().game(0)):
        assert twin.visits()[[there, aside]].tolist() == [MAX_HISTORY // 2, 0]


def test_skipping_forced_moves_keeps_the_rule_and_counts_every_move():
    batch, generator = Batch(EnvOptions.of(LANES, {"head_start": 7}), 1, 1, None), np.random.default_rng(0)
    batch.skip_forced = True
    steps = moves = 0
    for seed in range(10):
        batch.reset([seed], None)
        game = Game(LANES, seed=seed, head_start=7)
        while not (game.won or game.lost):
            assert_same(batch.action_masks()[0], game.action_mask())
            game.play(action := sample(game.action_mask(), generator))
            batch.step([action], same_step=False)
            while game.position() != batch.game(0).position() or game.lost != batch.game(0).lost:
                (forced,) = game.legal_moves()
                game.play(forced)
            steps += 1
        moves += game.move_count
    assert steps < moves == batch.move_count


def test_a_deterministic_policy_that_keeps_to_the_mask_does_not_loop():
    def truncated(**options):
        envs = gym.make_vec(INDEFATIGABLE, 32, head_start=7, max_episode_steps=300, **options)
        masks, finished = envs.reset(seed=0)[1]["action_mask"], np.zeros(32, bool)
        preference = np.where(np.arange(157) % 13 == 12, 2, 1)
        for _ in range(300):
            _, _, terminated, _, info = envs.step((masks * preference).argmax(1))
            masks, finished = info["action_mask"], finished | terminated
        return (~finished).sum()

    assert truncated() < truncated(no_repeat=False) / 2


def test_the_argmax_of_ppo_wins_in_the_plain_env_and_on_states():
    pytest.importorskip("sb3_contrib")
    from solitaire_agents import load_agent

    easy = "ShadyLanesEasy-v0"
    ppo, states = load_agent("ppo", easy), States.deal(easy, 100, deals=range(1, 101))
    envs = gym.make_vec(easy, 100, deals=range(1, 101), deal_order="listed")
    envs.reset()
    won_in_env, playing = np.zeros(100, bool), np.ones(100, bool)
    for _ in range(300):
        actions = ppo.actions(states)
        assert action_mask(envs)[playing, actions[playing]].all()
        states = states.step(actions)
        _, _, terminated, _, info = envs.step(np.where(playing, actions, action_mask(envs).argmax(1)))
        won_in_env |= playing & info["is_success"]
        playing &= ~terminated
    assert won_in_env.sum() == states.won.sum() >= 95
