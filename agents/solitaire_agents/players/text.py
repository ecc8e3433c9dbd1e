"""`TextAgent`: a language model, or any function from a prompt to a reply, as an agent."""

import reprlib
from collections.abc import Callable, Sequence
from typing import Any

from solitaire_agents.players.base import Agent, user_code
from solitaire_agents.players.views import fair_view
from solitaire_env import Game
from solitaire_env.env.text import check_reply, move_in_reply, text_prompt
from solitaire_env.games.protocol import Definition
from solitaire_env.utils.checks import whole_number

#: Takes the game, the moves to offer, and why the last reply was refused.
PromptWriter = Callable[[Game, list[str], str], str]


class TextAgent(Agent):
    """Plays by text, so that `evaluate` and `benchmark` can score a language model.

    It writes the prompts of `TextEnv`, and reads replies by its rule: the last labelled or tagged move, such as
    `Move: t1-f`, or else a last line that is only a move. Any other reply, or an illegal move, uses up a step and is
    counted as illegal, and the next prompt says why.

    Args:
        reply: A function from a prompt to the reply. With `batch_size`, from a list of prompts to a list of replies.
        prompt: A function `prompt(game, moves, refusal)` that writes each prompt. `game` is a copy with a reshuffled
            stock, `moves` are those of the loop rule, and `refusal` says why the last reply in this game was refused,
            or is empty. The default is `solitaire_env.text_prompt`.
        batch_size: How many games to play side by side. `reply` then gets a list of at most so many prompts. By
            default it gets one prompt, as a string.
        name: What reports call the agent. The default is the name of `reply`.
        version: Text that pins down the model, its settings and the prompt. Only with a version does `evaluate` resume
            a file of this agent's results, so give one for a run that is long or costs money.

    Raises:
        TypeError: If `reply` or `prompt` is not a function.

    Example:
        >>> def first_move(prompt):
        ...     return "Move: " + prompt.split("Legal moves: ")[1].split()[0].strip(",")
        >>> report = evaluate(TextAgent(first_move), "ShadyLanesEasy-v0", range(1, 11))
    """

    OPTIONS = ("no_repeat",)

    def __init__(
        self,
        reply: Callable[[str], str] | Callable[[list[str]], Sequence[str]],
        *,
        prompt: PromptWriter = text_prompt,
        batch_size: int | None = None,
        name: str | None = None,
        version: str = "",
    ) -> None:
        super().__init__()
        for keyword, function in (("reply", reply), ("prompt", prompt)):
            if not callable(function):
                raise TypeError(f"{keyword} must be a function, not {reprlib.repr(function)}")
        self._reply: Callable[[Any], Any] = reply
        self._prompt = prompt
        self._batch_size = None if batch_size is None else whole_number("batch_size", batch_size, 1)
        #: Why replies of the last batch were refused, by game and move count. `play` asks about those games again.
        self._refusals: dict[tuple[Game, int], str] = {}
        self.name = name or getattr(reply, "__name__", "text")
        self.version = version
        self.identified = bool(version)

    def act(self, game: Game) -> str:
        """Ask for a move.

        Args:
            game: A game that has a legal move.

        Returns:
            The move in the reply. If the reply has no legal move, it is text that `game.play` refuses.
        """
        return self.act_batch([game])[0]

    def act_batch(self, games: Sequence[Game]) -> list[str]:
        """Ask for a move in each of several games, `batch_size` prompts at a time.

        Args:
            games: Games that each have a legal move.

        Returns:
            What `act` returns, for each game.
        """
        replies = self._ask([self._write_prompt(game) for game in games])
        self._refusals = {}
        moves = []
        for game, reply in zip(games, replies, strict=True):
            try:
                moves.append(game.definition.MOVES[check_reply(game, reply)])
            except ValueError as error:
                self._refusals[game, game.move_count] = str(error)
                moves.append(move_in_reply(reply))
        return moves

    def batch_size(self, game: Definition) -> int:
        """Say how many deals to play side by side.

        Args:
            game: The definition of the game to be played. It makes no difference.

        Returns:
            The `batch_size` that was given, or else 1, so that each game is saved as soon as it ends.
        """
        return self._batch_size or 1

    def _default_version(self) -> str:
        return ""

    def _write_prompt(self, game: Game) -> str:
        moves = [game.definition.MOVES[action] for action in self.offered_actions(game)]
        refusal = self._refusals.get((game, game.move_count), "")
        view = fair_view(game, self.no_repeat)
        with user_code():
            return self._prompt(view, moves, refusal)

    def _ask(self, prompts: list[str]) -> list[str]:
        if self._batch_size is None:
            with user_code():
                return [self._reply(prompt) for prompt in prompts]
        replies: list[str] = []
        for first in range(0, len(prompts), self._batch_size):
            batch = prompts[first : first + self._batch_size]
            with user_code():
                answer = self._reply(batch)
            if isinstance(answer, str) or not isinstance(answer, Sequence) or len(answer) != len(batch):
                raise ValueError(
                    f"with batch_size, reply must return a list with a string for each of its {len(batch)} prompts, "
                    f"not {reprlib.repr(answer)}"
                )
            replies += answer
        return replies
