"""Playing an agent on fixed deals."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from solitaire_agents.common.parallel import MAX_DEALS, distinct_deals, run_job, variant_cells
from solitaire_agents.common.rows import Row
from solitaire_agents.evaluation.records import COLUMNS, CONDITION_COLUMNS, Played, checked_row, starting_game
from solitaire_agents.evaluation.report import Report
from solitaire_agents.evaluation.tables import printable
from solitaire_agents.evaluation.verdicts import BENCHMARK_DEALS
from solitaire_agents.evaluation.winnability import is_winnable
from solitaire_agents.legacy import is_same_agent_name
from solitaire_agents.players.adapters import as_agent
from solitaire_agents.players.base import Agent
from solitaire_agents.players.playing import play
from solitaire_env import RuleOptions
from solitaire_env.engine.variant import Variant
from solitaire_env.games import STEP_LIMIT
from solitaire_env.games.shuffles import deal_numbers
from solitaire_env.utils.checks import choice, whole_number
from solitaire_env.utils.files import PathLike

#: Random and winnable deals are evaluated on the seeds from this one up. The trainer's are above 2**64.
FIRST_EVALUATION_SEED = 10**12 + 1


def evaluate(
    agent: object,
    game_id: str,
    deals: Sequence[int] | str | None = None,
    games: int | None = None,
    *,
    seed: int = 0,
    name: str | None = None,
    fair: bool = True,
    no_repeat: bool = True,
    temperature: float | None = None,
    simulations: int | None = None,
    observation: str | None = None,
    illegal: str = "ignore",
    normalizer: object = None,
    policy: type | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    max_episode_steps: int = STEP_LIMIT,
    out: PathLike | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = True,
    **options: Unpack[RuleOptions],
) -> Report:
    """Let an agent play one game on each of some fixed deals.

    Args:
        agent: A name or a run's folder, as for `load_agent`; an `Agent`, such as a `NetworkAgent`; an SB3 model; a
            function of the `Game`; an object with `act(game)` and perhaps `act_batch(games)`; or
            `"package.module:name"` for any of these. Your own code gets a copy of the game, and returns a move or
            an action.
        game_id: The game or task, such as `"Indefatigable-v0"` or `"shady-lanes-easy"`.
        deals: Different deal numbers, by default from 1 up; or `"random"` or `"winnable"`, for deals from seeds that
            the trainer never uses.
        games: How many deals to play, at most 10 million. The default is all that `deals` lists, or else 1,000.
        seed: Seeds an agent that is given by name, from 0 (the default).
        name: What the report calls the agent. The default is its own name.
        fair: By default your code's copy of the game has a reshuffled stock, and no deal number or seed. That guards
            against a slip, not against cheating. With False it has the true stock, and the report says so.
        no_repeat: By default the agent is offered only the moves to the positions that it has visited least, as by
            the environment's mask, so it cannot stay in a loop. Another legal move is still played. With False it
            is offered all legal moves, and the report says so.
        temperature: For a network: above 0 it samples its moves, where by default it plays the likeliest.
        simulations: For a network with a value head: choose each move by a tree search of so many simulations.
        observation: What `game.observe()` gives your own code: `"features"` (the default), `"cards"` or `"tokens"`.
        illegal: With `"ignore"` (the default) an illegal move uses up a step and is counted, and a warning gives the
            count. With `"raise"` it is an error.
        normalizer: For an SB3 model, the `VecNormalize` or the function that changed its observations in training.
        policy: For the folder of a run that was trained with your own policy class, that class.
        policy_kwargs: For such a run, the `policy_kwargs` that its folder could not store.
        max_episode_steps: The step limit, 1,000 by default. A game that meets it counts as lost.
        out: A `.csv`, `.jsonl` or `.json` file that gets a row for each deal as results come in. The rows that it
            holds are reused if the agent is known to be the same: shipped, a run, the same weights, or your own code
            with the same `version`. Otherwise the file is renamed to `NAME.bak-N`, and the games are played.
        workers: How many local processes to use, from 1 (the default) to 256. More than one needs an agent that can
            be pickled.
        ray: The address of a Ray cluster to use in their place, such as `"head:6379"` or `"auto"`.
        progress: False hides the progress bar.
        **options: `rules`, `redeals`, `when_stuck` and `head_start`, as for `Game`.

    Returns:
        The report, with its games in the order of `deals`.

    Raises:
        ValueError: If the agent does not fit the game or cannot use an option, or `out` holds this agent's results
            under other rules, or is in use by another run.
        TypeError: If an option is unknown, or the agent returns something that is neither a move nor an action.

    Example:
        >>> report = evaluate("greedy", "ShadyLanes-v0", games=100, rules="pysol")
        >>> report.win_rate, report.mean_cards
    """
    variant = Variant.of(game_id, dict(options))
    kind, numbers = _chosen_deals(deals, games)
    strict = choice("illegal", illegal, ("ignore", "raise")) == "raise"

    env_options: dict[str, Any] = {**options, "no_repeat": no_repeat}
    if observation is not None:
        env_options["observation"] = observation
    if kind == "winnable":
        env_options["deals"] = kind
    player = as_agent(
        agent,
        game_id,
        seed,
        normalizer,
        fair=fair,
        temperature=temperature,
        simulations=simulations,
        policy=policy,
        policy_kwargs=policy_kwargs,
        **env_options,
    )

    settings = variant_cells(variant) | _agent_cells(player, variant, name)
    settings["deals"] = kind
    settings["max_steps"] = whole_number("max_episode_steps", max_episode_steps, 1)
    job = _PlayJob(player, variant, settings, strict)
    played = run_job(
        job,
        numbers,
        Played.of,
        out=out,
        workers=workers,
        ray=ray,
        progress=progress,
        check=job.checked_row,
        reusable=job.can_reuse,
    )

    report = Report(settings, played, trained_with=player.trained_with)
    if report.illegal_moves:
        warnings.warn(
            f"{report.agent} tried {report.illegal_moves:,} illegal moves, each of which used up a step. "
            'Pass illegal="raise" to see the first.',
            stacklevel=2,
        )
    return report


def _chosen_deals(deals: Sequence[int] | str | None, games: int | None) -> tuple[str, Sequence[int]]:
    """Return the kind of deals, and their numbers or seeds."""
    count = len(BENCHMARK_DEALS) if games is None else whole_number("games", games, 1, MAX_DEALS)
    if deals is None:
        return "numbered", range(1, count + 1)
    if isinstance(deals, str):
        kind = choice("deals", deals, ("random", "winnable"))
        return kind, range(FIRST_EVALUATION_SEED, FIRST_EVALUATION_SEED + count)
    if games is None:
        return "numbered", distinct_deals(deals)
    numbers = distinct_deals(deal_numbers(deals)[:count])
    if len(numbers) < count:
        raise ValueError(f"games is {count:,}, but only {len(numbers):,} deals are given")
    return "numbered", numbers


def _agent_cells(agent: Agent, variant: Variant, name: str | None) -> Row:
    """Return the cells that say who played, and how."""
    return {
        # Names and versions go into terminals, and onto one line of a file.
        "agent": printable(str(name or agent.name)).strip(),
        "version": printable(agent.version_for(variant)).strip(),
        "fair": not (agent.sees_stock and variant.engine.definition.HAS_STOCK),
        "no_repeat": agent.no_repeat,
        "temperature": float(agent.temperature),
        "simulations": agent.simulations,
    }


class _PlayJob:
    """The `Job` that lets an agent play deals.

    Args:
        agent: The player, from `as_agent`.
        variant: The rules.
        settings: The cells that all rows share.
        strict: Whether an illegal move raises a ValueError.
    """

    columns = COLUMNS

    def __init__(self, agent: Agent, variant: Variant, settings: Row, strict: bool) -> None:
        self.agent = agent
        self.settings = settings
        self.strict = strict
        self.label: str = settings["agent"]
        self.chunk_size = whole_number("batch_size", agent.batch_size(variant.engine.definition), 1)

    def run(self, deals: list[int]) -> list[Row]:
        """Return a row for each of `deals`, without the settings."""
        games = [starting_game(self.settings, deal) for deal in deals]
        illegal_moves = play(self.agent, games, max_steps=self.settings["max_steps"], strict=self.strict)
        rows = []
        for deal, game, illegal in zip(deals, games, illegal_moves, strict=True):
            winnable = game.won or is_winnable(self.settings, deal)
            truncated = not (game.won or game.lost)
            rows.append(vars(Played(deal, game.won, game.cards, illegal, winnable, game.moves, truncated)))
        return rows

    def can_reuse(self, stored: Row) -> bool:
        """Whether a stored row is known to be this agent's, played in the same way."""
        if not self.agent.identified or not is_same_agent_name(stored["agent"], self.label):
            return False
        return all(stored[column] == self.settings[column] for column in ("version", *CONDITION_COLUMNS))

    def checked_row(self, stored: Row) -> Row:
        """Check a stored row, and return it completed."""
        row = checked_row(stored)
        if is_same_agent_name(row["agent"], self.label):
            row["agent"] = self.label
        return row
