"""`TextAgent`."""

import gymnasium as gym
import pytest

from helpers import LANES
from solitaire_agents import evaluate
from solitaire_agents.players.playing import play
from solitaire_agents.players.text import TextAgent
from solitaire_env import Game, TextEnv

EASY = "ShadyLanesEasy-v0"
pytestmark = pytest.mark.filterwarnings("ignore:.*illegal moves")


def hesitant(prompt):
    """Sends a card home if it can. Before each draw it gives one reply that has no move."""
    moves = prompt.split("Legal moves: ")[1].splitlines()[0].split(", ")
    move = min(moves, key=lambda move: not move.endswith("f"))
    if move == "draw" and "refused" not in prompt:
        return "No draw."
    return f"Move: {move}\nNext turn I will play draw."


def test_it_gets_the_prompts_and_the_result_of_text_env():
    env = TextEnv(gym.make(EASY, deals=[3]))
    prompt, info = env.reset(seed=0)
    env_prompts = []
    illegal = 0
    is_over = False
    while not is_over:
        env_prompts.append(prompt)
        prompt, _, terminated, truncated, info = env.step(hesitant(prompt))
        illegal += info["illegal"]
        is_over = terminated or truncated

    prompts = []
    game = Game(EASY, deal=3)
    assert play(TextAgent(lambda prompt: prompts.append(prompt) or hesitant(prompt)), [game]) == [illegal]
    assert illegal > 0
    assert prompts == env_prompts
    assert game.moves == env.unwrapped.game.moves


def test_batches_of_prompts_give_the_same_games():
    sizes = []

    def batched(prompts):
        sizes.append(len(prompts))
        return [hesitant(prompt) for prompt in prompts]

    alone = evaluate(TextAgent(hesitant), EASY, range(1, 6), progress=False)
    together = evaluate(TextAgent(batched, batch_size=3), EASY, range(1, 6), progress=False)
    assert max(sizes) == 3
    assert [alone.replay(deal).moves for deal in range(1, 6)] == [together.replay(deal).moves for deal in range(1, 6)]
    assert all(alone.replay(deal).move_count for deal in range(1, 6))


def test_a_prompt_of_ones_own_sees_neither_the_stock_nor_the_deal_number():
    game = Game(LANES, deal=1)
    seen = []

    def prompt(view, moves, refusal):
        seen.append((view.position()["stock"], view.deal))
        return moves[-1]

    assert TextAgent(str.upper, prompt=prompt).act(game) == "draw"
    ((stock, deal),) = seen
    assert deal is None
    assert stock != game.position()["stock"]


def test_only_an_agent_with_a_version_has_its_stored_games_reused(tmp_path):
    def calls_in_a_second_run(out, **version):
        calls = []
        agent = TextAgent(lambda prompt: calls.append(prompt) or hesitant(prompt), **version)
        evaluate(agent, EASY, [1], out=out, progress=False)
        calls.clear()
        evaluate(agent, EASY, [1], out=out, progress=False)
        return len(calls)

    assert calls_in_a_second_run(tmp_path / "named.csv", version="model-1") == 0
    assert calls_in_a_second_run(tmp_path / "unnamed.csv") > 0


@pytest.mark.parametrize(
    ("agent", "error", "cause"),
    [
        (TextAgent(lambda prompt: None), TypeError, "a reply is a string"),
        (TextAgent(lambda prompts: "d", batch_size=2), ValueError, "a string for each of its 1 prompts"),
        (TextAgent(lambda prompts: [], batch_size=2), ValueError, "a string for each of its 1 prompts"),
    ],
)
def test_an_answer_of_the_wrong_kind_is_an_error_and_not_an_illegal_move(agent, error, cause):
    with pytest.raises(error, match=cause):
        play(agent, [Game(LANES, deal=1)])


def test_under_strict_play_an_unreadable_reply_is_named():
    with pytest.raises(ValueError, match="'No draw' is not a move"):
        play(TextAgent(lambda prompt: "No draw."), [Game(LANES, deal=1)], strict=True)
