"""A game that can be played, undone, copied and saved, without Gymnasium."""

import io
from typing import Any, Never, Self, SupportsIndex, Unpack

import numpy as np

from solitaire_env import legacy
from solitaire_env.engine.compiler import OBSERVATIONS
from solitaire_env.engine.dealer import Dealer, new_generator
from solitaire_env.engine.episode import Episode
from solitaire_env.engine.variant import DEFAULT, Default, RuleOptions, Variant, given
from solitaire_env.games.protocol import Definition, Fields, Piles, Position
from solitaire_env.games.shuffles import deal_number
from solitaire_env.jit import Array
from solitaire_env.play.notation import as_action, refusal
from solitaire_env.play.positions import read_position, write_position
from solitaire_env.play.saves import read_saved_game, write_saved_game
from solitaire_env.utils.checks import choice, whole_number
from solitaire_env.utils.files import PathLike


class Game:
    """One game of solitaire, to play, undo, copy and save. It prints as text, and shows as a picture in Jupyter.

    Give at most one of `deal`, `position` and `seed`. With none, the deal is random.

    Args:
        game_id: `"ShadyLanes-v0"`, `"Indefatigable-v0"` or a task such as `"ShadyLanesEasy-v0"`, which fixes the rule
            options; or a plain name such as `"shady-lanes"`.
        deal: A deal number from 1 to 10**20 - 1, which gives the cards that PySolFC deals for it.
        position: Every card's place, as `position()` gives it.
        seed: Gives the deal of `env.reset(seed=seed)`.
        rules: The rule set: `"standard"` (the default), `"pysol"`, or for Indefatigable `"rows"`.
        redeals: For Indefatigable, 0 to 100 (default 2), or None for unlimited.
        when_stuck: Allow the draw or redeal only when every other move could be taken back.
        head_start: How many of the lowest ranks start on the foundations, from 0 (the default) to 11.
        **unknown: Refused, with a list of the options.

    Raises:
        ValueError: For a value out of range, or a position with a card missing, doubled or out of place.
        TypeError: For an unknown option, or a value of the wrong type.

    Example:
        >>> game = Game("ShadyLanes-v0", deal=1, head_start=6)
        >>> game.play(game.legal_moves()[0])
    """

    #: The deal number, or None if the game did not come from one.
    deal: int | None
    #: The game as the compiled code holds it. It is for this package's envs, solver and agents.
    episode: Episode

    def __init__(
        self,
        game_id: str,
        deal: int | None = None,
        position: Position | None = None,
        seed: int | None = None,
        *,
        rules: str | Default = DEFAULT,
        redeals: int | Default | None = DEFAULT,
        when_stuck: bool = False,
        head_start: int | Default = DEFAULT,
        **unknown: Never,
    ) -> None:
        options = given(rules=rules, redeals=redeals, when_stuck=when_stuck, head_start=head_start, **unknown)
        variant = Variant.of(game_id, options)
        if sum(source is not None for source in (deal, position, seed)) > 1:
            raise ValueError("give only one of deal, position and seed")
        if position is not None:
            self.episode = Episode(variant, read_position(variant, position))
            self.deal = None
        else:
            dealer = Dealer(variant, "random" if deal is None else [deal_number(deal)])
            self.episode = dealer.next_episode(new_generator(seed if deal is None else 0))
            self.deal = dealer.number

    @classmethod
    def from_episode(cls, episode: Episode, deal: int | None = None) -> Self:
        """For this package's own use: a game around an `episode`, which is not checked, and its `deal` number."""
        game = cls.__new__(cls)
        game.episode = episode
        game.deal = deal
        return game

    def __getstate__(self) -> tuple[Any, ...]:
        episode = self.episode
        return episode.variant, episode.start, self.deal, bytes(episode.actions), episode.snapshot(), episode.past

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        variant, start, self.deal, actions, snapshot, past = legacy.upgrade_game(state)
        self.episode = Episode(variant, start, actions, snapshot, past)

    @property
    def variant(self) -> Variant:
        """The game and its rule options, as one value that can be printed and compared."""
        return self.episode.variant

    @property
    def id(self) -> str:
        """The game's Gymnasium id, such as `"ShadyLanes-v0"`. A task shows in `options`."""
        return self.variant.game_id

    @property
    def options(self) -> dict[str, Any]:
        """The rule options, as keyword arguments. `head_start` is among them only if it is not 0."""
        return self.variant.options

    @property
    def head_start(self) -> int:
        """How many of the lowest ranks started on the foundations."""
        return self.variant.head_start

    @property
    def definition(self) -> Definition:
        """The game's module: its `NAME`, `CARDS`, `MOVES` by action, `ACTION_OF` by move, and so on."""
        return self.episode.engine.definition

    @property
    def moves(self) -> list[str]:
        """The moves played so far."""
        names = self.definition.MOVES
        return [names[action] for action in self.episode.actions]

    @property
    def move_count(self) -> int:
        """How many moves have been played."""
        return len(self.episode.actions)

    @property
    def last_move(self) -> str | None:
        """The last move played, or None at the start."""
        return self.definition.MOVES[self.episode.actions[-1]] if self.episode.actions else None

    @property
    def cards(self) -> int:
        """The cards on the foundations, aces included."""
        return self.episode.memory[self.episode.engine.offset["cards"]]

    @property
    def stock_size(self) -> int:
        """How many cards lie face down in the stock. It is 0 in a game that has none."""
        return self.episode.memory[self.episode.engine.offset["stock_size"]] if self.definition.HAS_STOCK else 0

    @property
    def won(self) -> bool:
        """Whether every card is on the foundations."""
        return self.cards == self.definition.CARDS

    @property
    def lost(self) -> bool:
        """Whether it is proved that no other card can go home. A proof may take 32 moves to be tried."""
        return bool(self.episode.memory[self.episode.engine.offset["lost"]])

    def legal_moves(self) -> list[str]:
        """The legal moves, sorted as strings."""
        names = self.definition.MOVES
        return sorted(names[action] for action in self.legal_actions())

    def legal_actions(self) -> list[int]:
        """The legal moves, as the environment's actions."""
        actions: list[int] = self.episode.legal().nonzero()[0].tolist()
        return actions

    def play(self, move: str | SupportsIndex) -> None:
        """Make a move. A lost game can be played on while it has moves.

        Args:
            move: Text such as `"t1-t5"`, `"w-f"`, `"draw"` or `"redeal"`, in any case; or the env's action for it.

        Raises:
            ValueError: If the move is illegal, with the reason. The game is then as it was.
        """
        action = as_action(self.definition, move)
        if not self.episode.memory[self.episode.engine.offset["legal"] + action]:
            raise refusal(self.episode, action)
        self.episode.move(action)

    def undo(self) -> None:
        """Take the last move back.

        Raises:
            ValueError: If no move has been played.
        """
        if self.move_count == 0:
            raise ValueError("there is no move to undo")
        self.episode = self.rewound(self.move_count - 1).episode

    def copy(self) -> Self:
        """An independent copy, with the same history of moves."""
        twin = type(self).__new__(type(self))
        twin.__setstate__(self.__getstate__())
        return twin

    def rewound(self, moves: int = 0) -> Self:
        """A copy of the game as it stood earlier.

        Args:
            moves: How many of its first moves to keep. The default, 0, gives the start.
        """
        episode = self.episode
        actions = bytes(episode.actions[: whole_number("moves", moves, 0, self.move_count)])
        return self.from_episode(Episode(self.variant, episode.start, actions, past=episode.past), self.deal)

    def position(self) -> Position:
        """Every card's place, the stock's order included, in a dict that JSON can hold.

        Piles are lists of names such as `"TH"`, from bottom to top. Both games have `tableau` and `foundations`. Shady
        Lanes has `reserve`, `waste` and `stock`, whose last card is drawn first. Indefatigable has `redeals_left`.
        """
        return write_position(self.definition, Fields(self.episode.state()))

    def piles(self) -> Piles:
        """The position in card codes, with a list of piles for every zone."""
        return self.definition.read_piles(Fields(self.episode.state()))

    def shuffle_hidden(self, seed: int | None = None) -> Self:
        """A copy with the stock reshuffled, for a search that must not peek. The stock's order has no effect on it.

        Args:
            seed: Fixes the shuffle. By default each call gives another.
        """
        generator = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
        if not self.definition.HAS_STOCK:
            return self.copy()
        episode = self.episode
        first = episode.engine.offset["stock"]
        hidden = slice(first, first + self.stock_size)
        start = bytearray(episode.start)
        snapshot = bytearray(episode.snapshot())
        # The stock only shrinks, so the cards still in it were at the bottom from the start.
        start[hidden] = snapshot[hidden] = generator.permutation(sorted(start[hidden])).astype(np.uint8).tobytes()
        shuffled = Episode(self.variant, bytes(start), bytes(episode.actions), bytes(snapshot), episode.past)
        return self.from_episode(shuffled)

    def observe(self, observation: str = "features") -> Array:
        """What an environment would show.

        Args:
            observation: `"features"` (float32, the default), `"cards"` or `"tokens"` (both uint8). `SolitaireEnv`
                describes them.
        """
        engine = self.episode.engine
        out = np.empty(*engine.observation_layout(choice("observation", observation, OBSERVATIONS)))
        engine.observe(observation)(self.episode.record, out)
        return out

    def action_mask(self, no_repeat: bool = True) -> Array:
        """The environment's mask, as bool. With no legal move it holds the last action alone.

        Args:
            no_repeat: True (the default) offers the legal moves that lead to the positions which this game has visited
                least, so that an agent which keeps to the mask does not loop. False offers all legal moves.
        """
        episode = self.episode
        if no_repeat:
            mask = np.empty(self.definition.ACTIONS, np.int8)
            episode.engine.write_mask(episode.record, episode.history, mask)
            return mask.view(np.bool_)
        mask = episode.legal().copy()
        mask[-1] |= not episode.memory[episode.engine.offset["choices"]]
        return mask

    def visits(self) -> Array:
        """For each action, how often the game has been in the position that it leads to; 0 if it is illegal."""
        visits = np.zeros(self.definition.ACTIONS, np.int64)
        self.episode.engine.single.write_visits(self.episode.record, self.episode.history, visits)
        return visits

    def save(self, path: PathLike) -> None:
        """Write the start, the options and the moves as JSON.

        Args:
            path: The file. One that exists is replaced, unless it is read-only.
        """
        write_saved_game(path, self.episode, self.deal)

    @staticmethod
    def load(path: PathLike, game_id: str | None = None, **options: Unpack[RuleOptions]) -> "Game":
        """Read a saved game, or a bare position in JSON.

        Args:
            path: The file, of at most 1 MB.
            game_id: The game or task that it must hold. By default the file decides.
            **options: A position's rules: see `RuleOptions`. A saved game has its own, which these must match.

        Raises:
            ValueError: If the file cannot be read, with the cause.
        """
        return Game.from_episode(*read_saved_game(path, game_id, dict(options)))

    def __repr__(self) -> str:
        deal = f", deal {self.deal}" if self.deal else ""
        return f"<Game: {self.variant}{deal}, {self.move_count} moves, {self.cards} cards home>"

    def __str__(self) -> str:
        from solitaire_env.render.text import draw_text

        return draw_text(self)

    def _repr_png_(self) -> bytes:
        from solitaire_env.render.table import draw_table

        picture = io.BytesIO()
        draw_table(self).save(picture, "PNG")
        return picture.getvalue()
