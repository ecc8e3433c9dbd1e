"""`TextEnv`."""

import random
import warnings

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env

from helpers import IDS, LANES, RULE_SETS, lanes, wander
from solitaire_env import Game, TextEnv, solve


@pytest.mark.parametrize("game_id", IDS)
def test_gymnasiums_checker_passes(game_id):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*different from the unwrapped version")  # It says so of every wrapper.
        check_env(TextEnv(gym.make(game_id)), skip_render_check=True)


@pytest.mark.parametrize(("game_id", "rules"), RULE_SETS)
def test_a_prompt_has_the_rules_every_visible_pile_and_the_legal_moves(game_id, rules):
    env, chance = TextEnv(gym.make(game_id, rules=rules)), random.Random(0)
    (prompt, info), game, done = env.reset(seed=0), env.unwrapped.game, False
    while not done and game.move_count < 120:
        position = game.position()
        assert prompt in env.observation_space
        assert game.definition.RULES_IN_BRIEF[rules] in prompt
        for pile in [*position["tableau"], position.get("waste")]:
            assert not pile or f": {' '.join(pile)}\n" in prompt
        assert sorted(prompt.split("Legal moves: ")[1].splitlines()[0].split(", ")) == game.legal_moves()
        prompt, _, done, _, info = env.step(f" {chance.choice(info['legal_moves']).upper().replace('-', ' ')}\n")
        assert not info["illegal"]


def test_a_prompt_does_not_depend_on_the_order_of_the_stock():
    env, game = TextEnv(gym.make(LANES)), wander(Game(LANES, seed=0), 30)
    assert len({env.reset(options={"position": game.shuffle_hidden(i).position()})[0] for i in range(3)}) == 1


def test_a_winning_line_earns_every_card():
    env = TextEnv(gym.make(LANES, head_start=9))
    env.reset(seed=0)
    steps = [env.step(move) for move in solve(env.unwrapped.game).moves]
    assert (sum(step[1] for step in steps), steps[-1][2], steps[-1][4]["is_success"]) == (32, True, True)


@pytest.mark.parametrize(
    ("reply", "why"),
    [("t1-t3", "5H does not go on 5D"), ("", "is not a move"), ("♥\n" * 9999, "is not a move")],
    ids=range(3),
)
def test_a_reply_that_is_no_legal_move_is_an_illegal_action_with_a_reason(reply, why):
    start = {"position": lanes("5H / / 5D / 5D").position()}
    env = TextEnv(gym.make(LANES, max_episode_steps=2))
    env.reset(options=start)
    prompt, reward, _, _, info = env.step(reply)
    assert (why in prompt, prompt in env.observation_space, reward, info["illegal"]) == (True, True, 0, True)
    prompt, _, _, truncated, _ = env.step("draw")
    assert ("refused" in prompt, truncated, env.unwrapped.game.moves) == (False, True, ["draw"])
    strict = TextEnv(gym.make(LANES, illegal="raise"))
    strict.reset(options=start)
    with pytest.raises(ValueError, match=why):
        strict.step(reply)


def test_it_refuses_a_vector_env():
    with pytest.raises(TypeError, match="one solitaire env"):
        TextEnv(gym.make_vec(LANES, 2))
