"""Playing an agent on fixed deals."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from solitaire_agents.common.parallel import MOST_DEALS, distinct_deals, run_job
from solitaire_agents.evaluation.playing import PlayJob, StoredRows, may_loop
from solitaire_agents.evaluation.report import Played, Report
from solitaire_agents.evaluation.verdicts import BENCHMARK_DEALS
from solitaire_agents.players.base import Agent
from solitaire_agents.players.loading import as_agent
from solitaire_agents.players.network import NetworkAgent
from solitaire_agents.players.user import UserAgent
from solitaire_env import RuleOptions
from solitaire_env.env.options import EnvOptions
from solitaire_env.games import STEP_LIMIT
from solitaire_env.utils.checks import flag, whole_number
from solitaire_env.utils.files import PathLike

#: Random and winnable deals are evaluated on the seeds after this one. The trainer's are above 2**64.
HELD_OUT_SEEDS = 10**12


class PlayOptions(RuleOptions, total=False):
    """The environment's options that bear on an evaluation. `evaluate` explains them."""

    no_repeat: bool
    observation: str
    illegal: str


def evaluate(
    agent: Any,
    game_id: str,
    deals: Sequence[int] | str | None = None,
    games: int | None = None,
    *,
    seed: int = 0,
    name: str | None = None,
    fair: bool = False,
    normalizer: Any = None,
    policy: type | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    max_episode_steps: int = STEP_LIMIT,
    out: PathLike | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = True,
    **options: Unpack[PlayOptions],
) -> Report:
    """Let an agent play one game on each of some fixed deals.

    It warns of illegal moves, of games that meet the step limit, of a trained run that plays other rules than it
    learned, and of an option that can have no effect.

    Args:
        agent: A name or a run's folder, as for `load_agent`; an `Agent`, such as a `NetworkAgent`; an SB3 model; a
            function of the `Game`; an object with `act(game)` and perhaps `act_batch(games)`; or
            `"package.module:name"` for any of these. Your own code gets a copy of the game, which has the true
            stock unless `fair` is True, and returns a move or an action.
        game_id: The game or task, such as `"Indefatigable-v0"` or `"shady-lanes-easy"`.
        deals: Different deal numbers, by default from 1 up; or `"random"` or `"winnable"`, for deals from seeds that
            the trainer never uses.
        games: How many deals to play, at most 10 million. The default is all that `deals` lists, or else 1,000.
        seed: Seeds an agent that is given by name, from 0 (the default).
        name: What the report calls the agent. The default is its own name.
        fair: Give the agent a copy of the game whose stock is reshuffled, and which has no deal number or seed. That
            guards against a slip, not against cheating. No shipped agent's games change. Default False.
        normalizer: For an SB3 model, the `VecNormalize` or the function that changed its observations in training.
        policy: For the folder of a run that was trained with your own policy class, that class.
        policy_kwargs: For such a run, the `policy_kwargs` that its folder could not store.
        max_episode_steps: The step limit, 1,000 by default. A game that meets it counts as lost.
        out: A `.csv`, `.jsonl` or `.json` file that gets a row for each deal as results come in. Deals that it holds
            are kept if they are this agent's: its name and `version` must match, and it must repeat the moves of the
            first few games. By default nothing is written.
        workers: How many local processes to use, from 1 (the default) to 256. More than one needs an agent that can
            be pickled.
        ray: The address of a Ray cluster to use in their place, such as `"head:6379"` or `"auto"`.
        progress: False hides the progress bar.
        **options: `rules`, `redeals`, `when_stuck` and `head_start`, as for `Game`. With `no_repeat=True`, the game
            that your agent gets leaves out of its legal moves and its mask what the environment's mask would, and
            such a move counts as illegal; shipped agents and a `NetworkAgent` avoid repeats anyway. `observation` is
            what `game.observe()` gives your agent, `"features"` by default. With `illegal="raise"` an illegal move is
            an error, where by default it uses up a step and is counted.

    Returns:
        The report, with its games in the order of `deals`.

    Raises:
        ValueError: If the agent does not fit the game, or `out` holds other results or is in use by another run.
        TypeError: If an option is unknown, or the agent returns something that is neither a move nor an action.

    Example:
        >>> report = evaluate("greedy", "ShadyLanes-v0", games=100, rules="pysol")
        >>> report.win_rate, report.mean_cards
    """
    count = len(BENCHMARK_DEALS) if games is None else whole_number("games", games, 1, MOST_DEALS)
    asked: dict[str, Any] = {**options, "deals": range(1, count + 1) if deals is None else deals}
    checked = EnvOptions.of(game_id, asked)
    kind, numbers = _chosen_deals(checked, count, cut=games is not None)
    player = as_agent(agent, game_id, seed, normalizer, policy=policy, policy_kwargs=policy_kwargs, **asked)
    _warn_of_idle_options(player, checked, seed)
    strict, no_repeat = checked.illegal == "raise", checked.no_repeat and may_loop(player)
    job = PlayJob(player, checked.variant, kind, max_episode_steps, name, strict, no_repeat, flag("fair", fair))
    played = run_job(
        job, numbers, Played.of, out=out, workers=workers, ray=ray, progress=progress, check=StoredRows(job)
    )
    report = Report(job.settings, played, trained_with=player.trained_with)
    _warn_of_wasted_steps(report, player, no_repeat)
    return report


def _chosen_deals(options: EnvOptions, count: int, cut: bool) -> tuple[str, Sequence[int]]:
    """The kind of deals, and their numbers or seeds. With `cut`, only the first `count` of a list are taken."""
    if options.head_starts[0] != options.head_starts[1]:
        raise ValueError("a report is of one head start, not of a range: evaluate each in turn")
    if options.deal_order != "listed":
        raise ValueError("an evaluation plays each deal once, so it takes no deal_order='random'")
    if isinstance(options.deals, str):
        return options.deals, range(HELD_OUT_SEEDS + 1, HELD_OUT_SEEDS + 1 + count)
    if not isinstance(options.deals, Sequence):
        raise ValueError(
            "a report names each game by its deal, so it cannot be of start positions: "
            "give deal numbers, 'random' or 'winnable', or play the positions with agent.act(game)"
        )
    listed: Any = options.deals
    numbers = distinct_deals(listed[:count] if cut else listed)
    if cut and len(numbers) < count:
        raise ValueError(f"games is {count:,}, but only {len(numbers):,} deals are given")
    return "numbered", numbers


def _warn_of_idle_options(agent: Agent, options: EnvOptions, seed: int) -> None:
    reads_observations = isinstance(agent, NetworkAgent | UserAgent)
    idle = {
        "seed has no effect: it seeds only an agent that is given by name": seed not in (0, agent.seed),
        "reward has no effect: a report has both the wins and the cards": options.reward != "cards",
        "render_mode has no effect: to see a game, use report.replay(deal)": options.render_mode is not None,
        "observation has no effect on this agent": options.observation != "features" and not reads_observations,
    }
    for message in filter(idle.get, idle):
        warnings.warn(message, stacklevel=3)


def _warn_of_wasted_steps(report: Report, agent: Agent, no_repeat: bool) -> None:
    unmasked_model = isinstance(agent, NetworkAgent) and not agent.masked
    if report.illegal_moves:
        advice = "; under no_repeat, a move that the mask hides is one" if no_repeat else ""
        if unmasked_model and not no_repeat:
            advice = ". It was trained without masks: no_repeat=True masks it all the same"
        message = f"{report.agent} tried {report.illegal_moves:,} illegal moves, which were ignored{advice}"
        warnings.warn(message, stacklevel=3)
    # Where illegal moves used up the steps, the warning above has named the cause.
    if any(game.truncated and game.illegal < len(game.moves) for game in report.games):
        advice = "Raise max_episode_steps if they need longer"
        if may_loop(agent) and not no_repeat:
            advice = "The usual cause is a loop: pass no_repeat=True (--no-repeat), or use NetworkAgent"
        elif may_loop(agent):
            advice = "The mask of no_repeat allows a loop once no move is new: NetworkAgent finds a way out of those"
        warnings.warn(
            f"{report.agent} met the step limit of {report.settings['max_steps']:,} in {report.truncated:,} of "
            f"{len(report.games):,} games, which count as lost. {advice}",
            stacklevel=3,
        )
