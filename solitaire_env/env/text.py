"""The game as text in and text out, for language-model agents."""

import string
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import read_from_shared_memory

from solitaire_env.cards import NAMES, Card
from solitaire_env.env.common import IllegalActionsWarning
from solitaire_env.env.masks import action_mask
from solitaire_env.env.replies import move_in_reply
from solitaire_env.env.single import SolitaireEnv
from solitaire_env.play.game import Game
from solitaire_env.play.notation import how_to_write, parse_move
from solitaire_env.play.notation import refusal as illegal_move_error
from solitaire_env.render.text import redeals_left, status_line

__all__ = ["TextEnv", "check_reply", "move_in_reply", "text_prompt"]

_MAX_PROMPT_LENGTH = 8192
_MAX_SAMPLED_REPLY_LENGTH = 256
_CHARACTERS = string.ascii_letters + string.digits + string.punctuation + " \n"


class PromptSpace(gym.spaces.Text):
    """A `Text` space that works with the shared memory of `AsyncVectorEnv`.

    That env reads its shared memory once, and expects a view that follows later writes. For a plain `Text` space it
    gets strings, which never change.
    """


class _SharedPrompts(Sequence[str]):
    """A view of the prompts in shared memory. Its deep copy, which the vector env returns by default, is a tuple."""

    def __init__(self, read: Callable[[], Any], count: int) -> None:
        self._read = read
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __deepcopy__(self, memo: object) -> Any:
        return self._read()


@read_from_shared_memory.register(PromptSpace)
def _shared_prompts(space: PromptSpace, shared_memory: Any, n: int = 1) -> Any:
    return _SharedPrompts(partial(read_from_shared_memory.dispatch(gym.spaces.Text), space, shared_memory, n), n)


class TextEnv(gym.Wrapper[str, str, Any, Any], gym.utils.RecordConstructorArgs):
    r"""Turns a solitaire env into one whose observations are prompts, and whose actions are moves as text.

    A prompt is ASCII, and stands by itself: the rules in brief, everything that is visible, and the moves of the env's
    mask. It never shows the order of the stock. Rewards, the end and `info` are the env's own, and
    `info["legal_moves"]` lists the moves that the prompt offers. A legal move that `no_repeat` leaves out is still
    played. It works in Gymnasium's `SyncVectorEnv` and `AsyncVectorEnv`.

    The move of a reply is the last one that is labelled or tagged: `Move: t1-f`, `{"move": "t1-f"}`,
    `<move>t1-f</move>` or `\boxed{t1-f}`, where `action` and `answer` do as well as `move`. If there is none, the last
    line must be only a move. A `<think>` block is skipped. Any other reply, or an illegal move, counts as an illegal
    action, and the next prompt says why.

    Args:
        env: One solitaire env, as `gym.make` gives it.

    Example:
        >>> env = TextEnv(gym.make("ShadyLanes-v0", head_start=8))
        >>> prompt, info = env.reset(seed=0)
        >>> prompt, reward, terminated, truncated, info = env.step("draw")
    """

    env: gym.Env[Any, Any]

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        base = getattr(env, "unwrapped", env)
        if not isinstance(base, SolitaireEnv):
            raise TypeError(f"TextEnv needs one solitaire env, as gym.make gives it, not {type(base).__name__}")
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._base = base
        self.observation_space = PromptSpace(_MAX_PROMPT_LENGTH, charset=_CHARACTERS)
        self.action_space = gym.spaces.Text(_MAX_SAMPLED_REPLY_LENGTH, min_length=0, charset=_CHARACTERS)

    def action_masks(self) -> Any:
        """The mask of the env inside, by its numbered actions."""
        return action_mask(self.env)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        """Reset the env with this `seed` and these `options`. Return the first prompt and `info`."""
        _, info = self.env.reset(seed=seed, options=options)
        return self._observe(info, "")

    def step(self, action: str) -> tuple[str, Any, bool, bool, dict[str, Any]]:
        """Play a reply.

        Args:
            action: The reply.

        Returns:
            The next prompt, the reward, `terminated`, `truncated` and `info`.

        Raises:
            ValueError: If the reply has no legal move, and the env was made with `illegal="raise"`.
        """
        game = self._base.game
        refusal = ""
        try:
            number = check_reply(game, action)
        except ValueError as error:
            if self._base.options.illegal == "raise":
                raise
            number = int(np.argmin(game.action_mask(no_repeat=False)))  # Any illegal action.
            refusal = str(error)
        with warnings.catch_warnings():  # Its advice on masks is of no use to an agent that reads text.
            warnings.simplefilter("ignore", IllegalActionsWarning)
            _, reward, terminated, truncated, info = self.env.step(number)
        prompt, info = self._observe(info, refusal)
        return prompt, reward, terminated, truncated, info

    def _observe(self, info: dict[str, Any], refusal: str) -> tuple[str, dict[str, Any]]:
        game = self._base.game
        moves = [game.definition.MOVES[action] for action in np.flatnonzero(self.action_masks()).tolist()]
        return text_prompt(game, moves, refusal), info | {"legal_moves": moves}


def check_reply(game: Game, reply: str) -> int:
    """Return the action that `reply` plays in `game`, or raise a ValueError that says why it plays none."""
    action = parse_move(game.definition, move_in_reply(reply))
    if not game.action_mask(no_repeat=False)[action]:
        raise illegal_move_error(game.episode, action)
    return action


def text_prompt(game: Game, moves: Sequence[str], refusal: str = "") -> str:
    """Write the prompt of `TextEnv` and `TextAgent`: the rules in brief, all that is visible, and the moves.

    Args:
        game: The game, as it stands. The order of its stock is not shown.
        moves: The moves to offer, such as `game.legal_moves()`.
        refusal: Why the last reply was refused. By default it was not.

    Returns:
        The prompt, in ASCII.
    """
    parts = [_rules(game), _table(game)]
    if refusal:
        parts.append(f"Your last reply was refused: {refusal.encode('ascii', 'backslashreplace').decode()}.")
    lines = [f"Legal moves: {', '.join(moves)}"]
    if len(moves) < game.action_mask(no_repeat=False).sum():
        lines.append("Moves that lead back to an earlier position are left out.")
    lines.append('End your reply with a line that has "Move:", one move, and nothing else.')
    parts.append("\n".join(lines))
    return "\n\n".join(parts)


def _rules(game: Game) -> str:
    definition = game.definition
    lines = [
        f"You are playing the solitaire game {game.variant}.",
        definition.RULES_IN_BRIEF.get(game.variant.rules, "Bring every card to the foundations."),
    ]
    if game.variant.when_stuck:
        lines.append(f"You may {definition.TURN} only when every other move could be taken back.")
    lines.append("A card is a rank (A, 2 to 9, T, J, Q, K) and a suit (C, S, H, D).")
    lines.append(f"To move, {how_to_write(definition)}. The target f is the foundations.")
    return "\n".join(lines)


def _table(game: Game) -> str:
    piles = game.piles()
    lines = [f"{status_line(game)}. Piles run from bottom to top, so the last card is the one that can move."]
    lines.append("tops of the foundations: " + ", ".join(_names(pile[-1:]) for pile in piles["foundations"]))
    for zone in ("tableau", "reserve"):
        lines += [f"{zone[0]}{number}: {_names(pile)}" for number, pile in enumerate(piles.get(zone, []), 1)]
    lines += [f"w (the waste): {_names(pile)}" for pile in piles.get("waste", [])]
    lines += [f"stock: {len(pile)} cards, face down" for pile in piles.get("stock", [])]
    if game.definition.REDEALS is not None:
        lines.append(f"redeals left: {redeals_left(game)}")
    return "\n".join(lines)


def _names(cards: list[Card]) -> str:
    return " ".join(NAMES[card] for card in cards) or "empty"
