"""From the arguments of `train` to the plan of a new run."""

import hashlib
import sys
import warnings
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from solitaire_agents.networks.own_policy import recall_policy
from solitaire_agents.networks.shape import WEIGHTS
from solitaire_agents.players.loading import NAMES, load_agent
from solitaire_agents.training.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from solitaire_agents.training.commands import as_flags, shell_line
from solitaire_agents.training.own_parts import OwnParts, as_text, is_object
from solitaire_agents.training.plans import BENCHMARK, Plan, refuse_benchmark
from solitaire_agents.training.runs import RUN, read_plan
from solitaire_agents.training.settings import BaseSettings, SettingKeywords
from solitaire_env import Game, States, games
from solitaire_env.engine.variant import RULE_OPTIONS, Variant
from solitaire_env.env.options import EnvKeywords, EnvOptions
from solitaire_env.utils.checks import choice, is_sequence


class TrainKeywords(EnvKeywords, SettingKeywords, total=False):
    """The environment's options and the algorithm's settings, as `train` takes them."""


def new_plan(
    game_id: str, algorithm: str | None, start_from: Any, arguments: Mapping[str, Any], progress: bool
) -> tuple[Plan, OwnParts]:
    """Check the arguments of `train`, and split them into the plan and the user's objects.

    Args:
        game_id: The game or the task.
        algorithm: Its name, or None if it was left out.
        start_from: As for `train`. If it is a run, that supplies the arguments which were left out.
        arguments: The settings and options, with `steps`, `policy`, `policy_kwargs`, `wrapper` and `callback`, which
            are None if they were left out.
        progress: Whether to say what was taken from `start_from`.
    """
    given = {name: value for name, value in arguments.items() if value is not None or name not in ("steps", "policy")}
    policy = None if isinstance(given.get("policy"), str) else given.pop("policy", None)
    own = OwnParts.of(policy, given.pop("policy_kwargs"), given.pop("wrapper"), given.pop("callback"))
    earlier = plan_of_source(start_from)
    if earlier and earlier.game_id != games.full_id(game_id):
        raise ValueError(f"{as_text(start_from)} holds weights for {earlier.game_id}, not for {games.full_id(game_id)}")
    algorithm = _algorithm_after(earlier) if algorithm is None else choice("algorithm", algorithm, ALGORITHMS)
    settings = ALGORITHMS[algorithm].settings

    if earlier and not own.policy_kwargs:
        own_class = own.policy if "policy" in earlier.own else None
        own = replace(own, policy_kwargs=recall_policy(earlier.own, own_class, None, start_from) or None)
    free = [each.name for each in fields(settings) if each.type is Any]
    own = replace(own, objects={name: given[name] for name in free if is_object(given.get(name))})
    given, own = settings.settle(given, own, start_from)
    taken = _inherited(earlier, game_id, algorithm, given) if earlier else _shape(start_from, game_id, settings, given)
    if taken:
        given = taken | given
        if progress:
            print(f"As in {as_text(start_from)}: {shell_line(as_flags(taken))}", file=sys.stderr)

    if _are_positions(given.get("deals")):
        rules = {name: given[name] for name in RULE_OPTIONS if name in given}
        own = with_starts(
            replace(own, deal_order=given.pop("deal_order", "listed")), game_id, rules, given.pop("deals")
        )
    return Plan.of(game_id, given, as_text(start_from), algorithm, own.record()), own


def plan_of_source(start_from: Any) -> Plan | None:
    """The plan of the run that `start_from` names by its folder or its weights, or None if it names no run."""
    source = None if is_object(start_from) else as_text(start_from)
    if source is None or source in NAMES:
        return None
    folder = Path(source).parent if Path(source).name == WEIGHTS else Path(source)
    return read_plan(folder) if (folder / RUN).is_file() else None


def with_starts(own: OwnParts, game_id: str, rules: Mapping[str, Any], starts: Any) -> OwnParts:
    """The user's parts with these start positions, which are checked. Benchmark deals are refused or warned of."""
    if not _are_positions(starts):
        raise TypeError("deals must be the start positions that train was given: a run stores any other deals")
    env = EnvOptions.of(game_id, {**rules, "deals": starts, "deal_order": own.deal_order})
    if not isinstance(starts, States):
        refuse_benchmark([start.deal for start in starts if isinstance(start, Game)])
    records = env.deals.records  # type: ignore[union-attr]
    states = [state.tobytes() for state in records["state"]]
    benchmark = set().union(*(_benchmark_states(env.variant.at(each)) for each in set(records["head_start"].tolist())))
    if count := sum(state in benchmark for state in states):
        warnings.warn(
            f"{count:,} of the start positions are benchmark deals (1 to 10,000), so a score on those deals will not "
            "be a fair test: train on higher numbers or on random deals",
            stacklevel=4,
        )
    return replace(own, starts=starts, starts_digest=hashlib.sha256(b"".join(states)).hexdigest()[:16])


@cache
def _benchmark_states(variant: Variant) -> frozenset[bytes]:
    dealt = States.deal(variant.game_id, len(BENCHMARK), 0, deals=BENCHMARK, **variant.options)
    return frozenset(state.tobytes() for state in dealt.to_records()["state"])


def _are_positions(deals: Any) -> bool:
    is_list = is_sequence(deals) and not isinstance(deals, range)
    return isinstance(deals, States) or (is_list and any(isinstance(each, Game | Mapping) for each in deals))


def _algorithm_after(earlier: Plan | None) -> str:
    """The default algorithm, unless the run to start from has another kind of network."""
    if earlier and earlier.settings.LEARNS != ALGORITHMS[DEFAULT_ALGORITHM].settings.LEARNS:
        return earlier.algorithm
    return DEFAULT_ALGORITHM


def _shape(start_from: Any, game_id: str, settings: type[BaseSettings], given: Mapping[str, Any]) -> dict[str, Any]:
    """The network's settings and observation that a shipped agent or a file of weights has, if they are not `given`."""
    if start_from is None or is_object(start_from):
        return {}
    options = {name: given[name] for name in RULE_OPTIONS if name in given}
    if isinstance(given.get("deals"), str):
        options["deals"] = given["deals"]
    try:
        shape = asdict(load_agent(start_from, game_id, **options).network.shape)  # type: ignore[attr-defined]
    except (AttributeError, ValueError):
        return {}  # It is no policy of ours. The learner takes it or says why not.
    known = {*settings.NETWORK, *settings.ENV_OPTIONS}
    return {name: value for name, value in shape.items() if name in known and name not in given}


def _inherited(earlier: Plan, game_id: str, algorithm: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that a run takes from the `earlier` one that it starts from, where they are not `given`.

    Those are its network, and what was chosen for it. What it had by default may change with the new arguments.
    """
    new = ALGORITHMS[algorithm]
    names = {*earlier.choices, *earlier.settings.NETWORK, "observation"} - {"seed", *given}
    settings = new.setting_names if algorithm == earlier.algorithm else new.settings.NETWORK
    names &= {*RULE_OPTIONS, *new.settings.ENV_OPTIONS, *settings}
    if games.task_id(game_id):
        names -= set(RULE_OPTIONS)
    if "deals" in given:
        names -= {"deal_order", "head_start"} if _are_positions(given["deals"]) else {"deal_order"}
    taken = {name: value for name, value in earlier.arguments.items() if name in names}
    for name in taken.keys() & earlier.own.keys() - {"policy", "deals"}:
        raise ValueError(f"the run to start from had your own {name}, {earlier.own[name]}: give a {name} again")
    return taken
