"""The options of an environment, checked once."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias, TypedDict

from solitaire_env import legacy
from solitaire_env.engine.compiler import OBSERVATIONS
from solitaire_env.engine.deal_order import DEAL_ORDERS
from solitaire_env.engine.dealer import Dealer, Deals, Pool, with_head_starts
from solitaire_env.engine.variant import DEFAULT, RULE_OPTIONS, Variant, refuse_unknown
from solitaire_env.games import task_id
from solitaire_env.games.protocol import Position
from solitaire_env.games.shuffles import deal_numbers, generator_state
from solitaire_env.play.game import Game
from solitaire_env.play.states import States
from solitaire_env.utils.checks import choice, flag, is_sequence

ENV_OPTIONS = ("deals", "deal_order", "observation", "reward", "illegal", "no_repeat", "render_mode")
RENDER_MODES = ("ansi", "rgb_array", "human")

#: What the option `deals` takes.
DealsOption: TypeAlias = str | Sequence[int] | States | Sequence[Game | Position]


class EnvKeywords(TypedDict, total=False):
    """The keyword arguments of an environment. `SolitaireEnv` has more on each.

    Attributes:
        rules: The rule set: `"standard"` (the default), `"pysol"`, or for Indefatigable `"rows"`.
        redeals: For Indefatigable, 0 to 100 (default 2), or None for unlimited.
        when_stuck: Allow the draw or redeal only when every other move could be taken back (default False).
        head_start: The lowest ranks that start at home, from 0 (the default) to 11, or a pair to draw between.
        deals: `"random"` (the default), `"winnable"`, deal numbers, or start positions.
        deal_order: `"shuffled"` (the default), `"listed"` or `"random"`.
        observation: `"features"` (the default), `"cards"` or `"tokens"`.
        reward: `"cards"` (the default) or `"win"`.
        illegal: `"ignore"` (the default) or `"raise"`.
        no_repeat: Whether the mask offers only the moves to the positions visited least (default True).
        render_mode: None (the default), `"ansi"`, `"rgb_array"` or `"human"`.
    """

    rules: str
    redeals: int | None
    when_stuck: bool
    head_start: int | tuple[int, int]
    deals: DealsOption
    deal_order: str
    observation: str
    reward: str
    illegal: str
    no_repeat: bool
    render_mode: str | None


@dataclass(frozen=True)
class EnvOptions:
    """An environment's options with their defaults filled in."""

    #: The rules, at the lowest of the `head_starts`.
    variant: Variant
    deals: Deals
    observation: str
    reward: str
    illegal: str
    no_repeat: bool
    render_mode: str | None
    deal_order: str
    #: The lowest and the highest head start that a deal may draw.
    head_starts: tuple[int, int]
    #: The id of the task that fixes the rules, if the env was made for one.
    task: str | None

    def __post_init__(self) -> None:
        self.new_dealer()  # It refuses a source of deals that does not go with the other options.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(legacy.upgrade_options(state))

    @classmethod
    def of(cls, game_id: str, options: Mapping[str, Any]) -> Self:
        """Check the keyword arguments in `options` for the game or task with this id or plain name."""
        refuse_unknown(options, RULE_OPTIONS + ENV_OPTIONS)
        variant, head_starts = with_head_starts(game_id, {key: options[key] for key in RULE_OPTIONS if key in options})
        render_mode = options.get("render_mode")
        return cls(
            variant,
            _checked_deals(variant, options.get("deals", "random"), head_starts),
            choice("observation", options.get("observation", "features"), OBSERVATIONS),
            choice("reward", options.get("reward", "cards"), ("cards", "win")),
            choice("illegal", options.get("illegal", "ignore"), ("ignore", "raise")),
            flag("no_repeat", options.get("no_repeat", True)),
            None if render_mode is None else choice("render_mode", render_mode, RENDER_MODES),
            choice("deal_order", options.get("deal_order", "shuffled"), DEAL_ORDERS),
            head_starts,
            task_id(game_id),
        )

    def with_starts(self, deals: Any = DEFAULT, head_start: Any = DEFAULT, deal_order: Any = DEFAULT) -> Self:
        """These options after `set_starts`. One that is left out stays, unless the new `deals` have no use for it."""
        rules = self.variant.options | {"head_start": self.head_starts if head_start is DEFAULT else head_start}
        variant, ends = with_head_starts(self.task or self.variant.game_id, rules)
        # Start positions bring their own head starts. The env's earlier one is kept for the deals that follow them.
        required = ends if self.task or head_start is not DEFAULT else (0, 0)
        if deals is not DEFAULT:
            deals = _checked_deals(variant, deals, required)
        elif isinstance(self.deals, Pool):
            deals = _require_head_starts(self.deals, required)
        else:
            deals = self.deals
        if deal_order is DEFAULT:
            has_no_use = isinstance(deals, str) and self.deal_order == "random"
            deal_order = "shuffled" if has_no_use else self.deal_order
        order = choice("deal_order", deal_order, DEAL_ORDERS)
        return replace(self, variant=variant, deals=deals, head_starts=ends, deal_order=order)

    def new_dealer(self, shares: int = 1) -> Dealer:
        """A dealer for these options, at the start of its list. `Dealer` explains `shares`."""
        return Dealer(self.variant, self.deals, self.head_starts, self.deal_order, shares)

    def dealer_after(self, before: Dealer, new_deals: bool) -> Dealer:
        """The dealer that replaces another at `set_starts`. Without `new_deals` it goes on from the same place."""
        dealer = self.new_dealer(len(before.dealt))
        if new_deals:
            dealer.key = generator_state(before.key)
        else:
            dealer.key = before.key
            dealer.dealt = before.dealt
        return dealer


def _checked_deals(variant: Variant, deals: Any, head_starts: tuple[int, int]) -> Deals:
    """Check the option `deals`. Start positions must have one of the `head_starts`, unless those are (0, 0)."""
    variant = variant.at(head_starts[0])
    if isinstance(deals, str):
        return choice("deals", deals, ("random", "winnable"))
    if isinstance(deals, Mapping) and deals.keys() == {"range"}:  # A range as JSON holds it.
        return deal_numbers(range(*deals["range"]))
    if isinstance(deals, Game | Mapping):
        raise TypeError("deals takes a list of Games or positions: put a single one in [ ]")
    if is_sequence(deals) and not isinstance(deals, range) and any(isinstance(item, Game | Mapping) for item in deals):
        deals = States.of([_start(variant, index, item) for index, item in enumerate(deals)])
    if not isinstance(deals, States):
        return deal_numbers(deals)
    if not len(deals):
        raise ValueError("deals is empty: give at least one start position")
    # A position says itself how many redeals it has left.
    if replace(deals.variant, redeals=variant.redeals) != variant.at(0):
        raise ValueError(
            f"the start positions are games of {deals.variant}, and the env plays {variant.at(0)}: "
            f"make it for {deals.variant.game_id} with the options {deals.variant.options}"
        )
    return _require_head_starts(Pool(_unfinished(deals).to_records()), head_starts)


def _unfinished(starts: States) -> States:
    """Leave out the games that are won or lost. Each would count as a result that the agent had no part in."""
    finished = starts.won | starts.lost
    if finished.all():
        raise ValueError("every start position in deals is already won or lost: give games that are still in play")
    return starts[~finished]


def _require_head_starts(pool: Pool, head_starts: tuple[int, int]) -> Pool:
    dealt = pool.records["head_start"]
    if head_starts[1] and len(others := dealt[(dealt < head_starts[0]) | (dealt > head_starts[1])]):
        raise ValueError(
            f"start positions are played as they are, and one of these has head start {others[0]}: "
            "leave head_start out and use the game's id in place of a task's, or give other deals"
        )
    return pool


def _start(variant: Variant, index: int, start: Any) -> Game:
    if isinstance(start, Game):
        return start
    if not isinstance(start, Mapping):
        raise TypeError(f"deals mixes start positions with {reprlib.repr(start)}: give positions or numbers, not both")
    try:
        return Game(variant.game_id, position=dict(start), **variant.options)
    except ValueError as error:
        raise ValueError(f"deals[{index}]: {error}") from None
