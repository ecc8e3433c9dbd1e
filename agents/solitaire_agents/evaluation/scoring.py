"""Playing an agent on fixed deals."""

import reprlib
import warnings
from collections.abc import Sequence
from typing import Any, Unpack

from solitaire_agents.evaluation.display import printable
from solitaire_agents.evaluation.records import starting_game
from solitaire_agents.evaluation.report import COLUMNS, Played, Report, checked_row
from solitaire_agents.evaluation.verdicts import BENCHMARK_DEALS, shipped_verdicts
from solitaire_agents.jobs.chunks import MOST_DEALS, distinct_deals, run_job, variant_cells
from solitaire_agents.jobs.rows import Row
from solitaire_agents.players.base import Agent
from solitaire_agents.players.loading import as_agent
from solitaire_agents.players.network import NetworkAgent
from solitaire_agents.players.user import UserAgent
from solitaire_env import Game, RuleOptions, solve
from solitaire_env._shared.checks import whole_number
from solitaire_env._shared.files import PathLike
from solitaire_env.engine.variant import Variant
from solitaire_env.env.options import EnvOptions
from solitaire_env.games import STEP_LIMIT
from solitaire_env.play.notation import as_action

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
    normalizer: Any = None,
    max_episode_steps: int = STEP_LIMIT,
    out: PathLike | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = True,
    **options: Unpack[PlayOptions],
) -> Report:
    """Let an agent play one game on each of some fixed deals.

    It warns of illegal moves, of games that meet the step limit, and of an option that can have no effect.

    Args:
        agent: A name or a run's folder, as for `load_agent`; an `Agent`, such as a `NetworkAgent`; an SB3 model; a
            function of the `Game`; an object with `act(game)` and perhaps `act_batch(games)`; or
            `"package.module:name"` for any of these. Your own code gets a copy of the game, stock and all, and
            returns a move or an action.
        game_id: The game, such as `"Indefatigable-v0"` or `"shady-lanes"`.
        deals: Different deal numbers, by default from 1 up; or `"random"` or `"winnable"`, for deals from seeds that
            the trainer never uses.
        games: How many deals to play, at most 10 million. The default is all that `deals` lists, or else 1,000.
        seed: Seeds an agent that is given by name, from 0 (the default).
        name: What the report calls the agent. The default is its own name.
        normalizer: For an SB3 model, the `VecNormalize` or the function that changed its observations in training.
        max_episode_steps: The step limit, 1,000 by default. A game that meets it counts as lost.
        out: A `.csv`, `.jsonl` or `.json` file that gets a row for each deal as results come in. Deals that it holds
            are not played again, if it is of an agent with the same name and `version`. By default nothing is written.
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
    player = as_agent(agent, game_id, seed, normalizer, **asked)
    _warn_of_idle_options(player, checked, seed)
    strict, no_repeat = checked.illegal == "raise", checked.no_repeat and _may_loop(player)
    job = PlayJob(player, checked.variant, kind, max_episode_steps, name, strict, no_repeat)
    played = run_job(job, numbers, Played.of, out=out, workers=workers, ray=ray, progress=progress, check=checked_row)
    report = Report(job.settings, played)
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


def _may_loop(agent: Agent) -> bool:
    """Whether nothing of ours keeps the agent from repeating positions."""
    if isinstance(agent, UserAgent):
        return True
    return isinstance(agent, NetworkAgent) and not agent.masked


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
        if _may_loop(agent) and not no_repeat:
            advice = "The usual cause is a loop: pass no_repeat=True (--no-repeat), or use NetworkAgent"
        elif _may_loop(agent):
            advice = "The mask of no_repeat allows a loop once no move is new: NetworkAgent finds a way out of those"
        warnings.warn(
            f"{report.agent} met the step limit of {report.settings['max_steps']:,} in {report.truncated:,} of "
            f"{len(report.games):,} games, which count as lost. {advice}",
            stacklevel=3,
        )


class PlayJob:
    """The `Job` that lets an agent play deals.

    Args:
        agent: The player.
        variant: The rules.
        kind: "numbered", "random" or "winnable".
        max_steps: The step limit.
        name: A name in place of the agent's own.
        strict: Whether an illegal move raises a ValueError.
        no_repeat: Whether a move that the mask of `no_repeat` hides counts as illegal.
    """

    columns = COLUMNS

    def __init__(
        self,
        agent: Agent,
        variant: Variant,
        kind: str,
        max_steps: int,
        name: str | None = None,
        strict: bool = False,
        no_repeat: bool = False,
    ) -> None:
        self.agent, self.variant, self.strict, self.no_repeat = agent, variant, strict, no_repeat
        # Names and versions go into terminals, and onto one line of a file.
        self.label = printable(str(name or agent.name)).strip()
        # These options change how a user's agent plays, so a file made without them must not be resumed with them.
        version = [printable(str(agent.version_for(variant))).strip(), *["no_repeat"] * no_repeat]
        if isinstance(agent, UserAgent) and agent.observation != "features":
            version.append(f"observation {agent.observation}")
        self.settings: Row = variant_cells(variant) | {
            "agent": self.label,
            "version": ", ".join(version),
            "deals": kind,
            "max_steps": whole_number("max_episode_steps", max_steps, 1),
        }
        self.chunk_size = whole_number("batch_size", agent.batch_size(variant.engine.definition), 1)

    def run(self, deals: list[int]) -> list[Row]:
        """Return a row for each of `deals`, without the settings."""
        games = [starting_game(self.settings, deal) for deal in deals]
        illegal = self.play(games)
        return [
            vars(Played(deal, game.won, game.cards, faults, self._winnable(deal, game), game.moves, not _over(game)))
            for deal, game, faults in zip(deals, games, illegal, strict=True)
        ]

    def play(self, games: list[Game]) -> list[int]:
        """Play `games` to their end or the step limit, side by side. Return the number of illegal moves in each."""
        illegal, playing = [0] * len(games), list(range(len(games)))
        for _ in range(self.settings["max_steps"]):
            playing = [index for index in playing if not _over(games[index])]
            if not playing:
                break
            moves = self.agent.act_batch([games[index] for index in playing])
            if len(moves) != len(playing):
                raise ValueError(f"act_batch returned {len(moves)} moves for {len(playing)} games")
            for index, move in zip(playing, moves, strict=True):
                try:
                    self._move(games[index], move)
                except ValueError:
                    if self.strict:
                        raise
                    illegal[index] += 1
        return illegal

    def _move(self, game: Game, move: Any) -> None:
        try:
            action = as_action(game.definition, move)
        except TypeError:
            shown = reprlib.repr(move)
            raise TypeError(f"an agent must return a move such as 't1-f', or an action, not {shown}") from None
        if self.no_repeat and action in game.legal_actions() and not game.action_mask(no_repeat=True)[action]:
            raise ValueError(f"{game.definition.MOVES[action]} is illegal under no_repeat: it repeats a position")
        game.play(action)

    def _winnable(self, deal: int, game: Game) -> bool | None:
        if game.won or self.settings["deals"] == "winnable":
            return True
        status = "unknown"
        if self.settings["deals"] == "numbered" and deal in shipped_verdicts(self.variant):
            status = shipped_verdicts(self.variant)[deal].status
        elif not game.definition.HAS_STOCK:
            status = solve(game.rewound()).status
        return None if status == "unknown" else status == "winnable"


def _over(game: Game) -> bool:
    return game.won or game.lost
