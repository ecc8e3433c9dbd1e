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
        offered = [game.definition.MOVES[action] for action in info["action_mask"].nonzero()[0]]
        assert prompt.split("Legal moves: ")[1].splitlines()[0].split(", ") == offered == info["legal_moves"]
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


@pytest.mark.parametrize("no_repeat", [True, False])
def test_a_move_back_is_left_out_of_the_prompt_and_is_still_legal(no_repeat):
    env = TextEnv(gym.make(LANES, no_repeat=no_repeat))
    env.reset(options={"position": lanes("6S 5H / 6C / 5D / 5D").position()})
    prompt, *_, info = env.step("t1-t2")
    assert ("t2-t1" not in info["legal_moves"]) == ("left out" in prompt) == no_repeat
    assert not env.step("t2-t1")[4]["illegal"]
    assert env.unwrapped.game.moves == ["t1-t2", "t2-t1"]


def test_it_refuses_a_vector_env():
    with pytest.raises(TypeError, match="one solitaire env"):
        TextEnv(gym.make_vec(LANES, 2))


READABLE_REPLIES = [
    "Move: t1-f",
    "**t1-f**",
    "[t1-f]",
    '"t1-f"',
    "`T1-F`.",
    "(t1-f)",
    "```text\nt1-f\n```",
    "**Move:** T1 → F",
    "### Final answer:\n\nt1 to f\r\nGood luck!",
    "A draw can wait. Action: t1-f",
    "Move: t1-f\nNext turn I will play draw.",
    "Move: t1-f\ndraw",
    "Move: draw\nNo, wait.\nMove: t1-f",
    "Previous move: draw\n\nt1-f",
    '{"reason": "better than a draw", "move": "t1-f"}',
    "A draw can wait. <answer>t1-f</answer>",
    "<answer>\nMove: t1-f\n</answer>",
    r"Answer: $\boxed{\text{t1-f}}$",
    "<think>Move: draw</think>\n\nt1-f",
    "I could draw, or play t2-t3.\r\nThe ace is free.\r\n\r\nt1-f\r\n",
]
UNREADABLE_REPLIES = [
    "No draw.",
    "I'll play t1-f!",
    "t1-f or draw",
    "t1-f\nAfter that I will draw.",
    "Options:\n- draw\n- t1-f",
    "Move: t1-f, t2-f",
    "Move: draw would be a mistake",
    "Move: draw\nNo, wait.\nMove: t9-f",
    "Should I play t1-f?",
    "<think>Maybe\nt1-f",
    "t1-t2-t3",
]


@pytest.fixture
def strict():
    env = TextEnv(gym.make(LANES, illegal="raise"))
    env.reset(options={"position": lanes("AH / 4S / 5D / 5D").position()})
    return env


@pytest.mark.parametrize("reply", READABLE_REPLIES)
def test_the_move_is_the_last_labelled_or_tagged_one_or_else_the_last_line(strict, reply):
    strict.step(reply)
    assert strict.unwrapped.game.moves == ["t1-f"]


@pytest.mark.parametrize("reply", UNREADABLE_REPLIES)
def test_no_move_is_guessed_from_prose(strict, reply):
    with pytest.raises(ValueError, match="is not a move"):
        strict.step(reply)


@pytest.mark.parametrize("copy", [True, False])
def test_an_async_vector_env_with_shared_memory_gives_the_prompts(copy):
    makers = [lambda: TextEnv(gym.make(LANES))] * 2
    seen = []
    for envs in (gym.vector.SyncVectorEnv(makers), gym.vector.AsyncVectorEnv(makers, copy=copy)):
        seen.append([tuple(envs.reset(seed=0)[0]), tuple(envs.step(("Move: draw", "pass"))[0])])
        envs.close()
    assert seen[0] == seen[1]
    assert ["refused" in prompt for prompt in seen[1][1]] == [False, True]
