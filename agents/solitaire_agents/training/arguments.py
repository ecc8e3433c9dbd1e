"""From the arguments of `train` and `resume` to a `RunConfig`."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from solitaire_agents.common.progress import say
from solitaire_agents.networks.own_policy import recall_policy
from solitaire_agents.networks.shape import WEIGHTS
from solitaire_agents.players.loading import shipped_name
from solitaire_agents.training import run_folder
from solitaire_agents.training.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from solitaire_agents.training.commands import as_flags, shell_line
from solitaire_agents.training.config import RunConfig, accepted_names
from solitaire_agents.training.held_out import refuse_benchmark_games
from solitaire_agents.training.learner import learner_class
from solitaire_agents.training.sources import describe_sources, load_weights_source
from solitaire_agents.training.user_objects import UserObjects, as_text, is_object
from solitaire_env import Game, States, games
from solitaire_env.engine.variant import RULE_OPTIONS
from solitaire_env.env.options import DealsOption
from solitaire_env.utils.checks import choice, is_sequence

#: The settings for which None means that they were left out.
_OPTIONAL = ("steps", "policy", "teacher")


def new_config(game_id: str, progress: bool, arguments: Mapping[str, Any]) -> RunConfig[Any]:
    """Return the config of a new run: the preset, then what `start_from` had, then the given values.

    Args:
        game_id: The game or the task.
        progress: Whether to say what was taken from `start_from`.
        arguments: The other arguments of `train` that decide the result.
    """
    given = {name: value for name, value in arguments.items() if value is not None or name not in _OPTIONAL}
    algorithm = given.pop("algorithm", None)
    start_from = given.pop("start_from", None)
    objects = UserObjects.of(
        policy=None if isinstance(given.get("policy"), str) else given.pop("policy", None),
        policy_kwargs=given.pop("policy_kwargs", None),
        wrapper=given.pop("wrapper", None),
        callback=given.pop("callback", None),
        teacher=given.get("teacher"),
        start_from=start_from,
    )
    earlier = config_of_source(start_from)
    algorithm = _algorithm_after(earlier) if algorithm is None else choice("algorithm", algorithm, ALGORITHMS)

    inherited: dict[str, Any] = {}
    if earlier is not None:
        objects = _with_stored_kwargs(objects, earlier)
    given, objects = learner_class(algorithm).resolve_network(given, objects)
    if earlier is not None:
        inherited = _inherited(earlier, game_id, algorithm, given)
    elif start_from is not None:
        source = load_weights_source(start_from, game_id, _play_options(given), objects)
        inherited, objects = learner_class(algorithm).network_of(source, given, objects)

    values = inherited | given
    positions = values.pop("deals") if _are_positions(values.get("deals")) else None
    deal_order = None if positions is None else values.pop("deal_order", None)
    config = RunConfig.of(game_id, algorithm, values)
    config = replace(config, start_from=as_text(start_from), objects=objects, own=objects.names())
    if positions is not None:
        config = _with_positions(config, positions, deal_order)
    digests, prior_moves = describe_sources(config)
    config = replace(config, digests=objects.digests() | digests, prior_moves=prior_moves)

    taken = {name: value for name, value in config.non_defaults.items() if name in inherited.keys() - given.keys()}
    if taken and progress:
        say(f"As in {config.start_from}: {shell_line(as_flags(taken))}")
    return config


def resumed_config(folder: Path, steps: int | None, objects: UserObjects, deals: DealsOption | None) -> RunConfig[Any]:
    """Return the config of the run in `folder`, with a new total of `steps`, and the user's objects passed in again.

    Raises:
        ValueError: If an object is missing, or it or the teacher is not what the run began with.
    """
    stored = run_folder.read_config(folder)
    steps_done = run_folder.steps_done(folder)
    policy_kwargs = recall_policy(stored.own, objects.policy, objects.policy_kwargs, folder)
    config = replace(stored, objects=replace(objects, policy_kwargs=policy_kwargs))
    if steps is not None:
        config = config.with_steps(steps, steps_done)
    will_train = steps_done < config.settings.steps

    passed = objects.names() | ({} if deals is None else {"deals": deals})
    for name in ("wrapper", "callback", "teacher", "deals"):
        if name in stored.own and name not in passed and (will_train or name == "wrapper"):
            raise ValueError(
                f"{folder} was trained with your own {_described(stored, name)}, and loading runs no code: "
                f"pass the same in again in Python, as resume(folder, {name}=...)"
            )
        if name in passed and name not in stored.own and name != "callback":
            raise ValueError(f"{folder} was trained with no {name} of your own, so resume takes none")
    if deals is not None:
        config = _with_same_positions(config, deals, folder)
    if will_train:
        _require_unchanged(config, folder, with_start=steps_done == 0)
    return config


def config_of_source(start_from: object) -> RunConfig[Any] | None:
    """Return the config of the run that `start_from` names by its folder or its weights, or None if it names none."""
    source = None if is_object(start_from) else as_text(start_from)
    if source is None or shipped_name(source):
        return None
    folder = Path(source).parent if Path(source).name == WEIGHTS else Path(source)
    return run_folder.read_config(folder) if run_folder.holds_run(folder) else None


def _algorithm_after(earlier: RunConfig[Any] | None) -> str:
    """Return the algorithm that goes on from an `earlier` run by default. A pupil goes on without its teacher."""
    return DEFAULT_ALGORITHM if earlier is None or earlier.algorithm == "imitation" else earlier.algorithm


def _with_stored_kwargs(objects: UserObjects, earlier: RunConfig[Any]) -> UserObjects:
    if objects.policy_kwargs:
        return objects
    own_class = objects.policy if "policy" in earlier.own else None
    return replace(objects, policy_kwargs=recall_policy(earlier.own, own_class, None, "start_from"))


def _inherited(earlier: RunConfig[Any], game_id: str, algorithm: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options and the settings that a run takes from the `earlier` one that it starts from."""
    if earlier.game_id != games.full_id(game_id):
        raise ValueError(f"start_from holds weights for {earlier.game_id}, not for {games.full_id(game_id)}")
    settings_class = ALGORITHMS[algorithm]
    names = set(accepted_names(algorithm)) - {"seed"}
    if algorithm != earlier.algorithm:
        names -= settings_class.specs().keys() - set(settings_class.NETWORK)
    if games.task_id(game_id):
        names -= set(RULE_OPTIONS)
    if "deals" in given:
        names -= {"deal_order", "head_start"} if _are_positions(given["deals"]) else {"deal_order"}
    if "teacher" in earlier.own and "teacher" in names - given.keys():
        raise ValueError(f"start_from had your own teacher, {earlier.own['teacher']}: give a teacher again")
    return {name: value for name, value in earlier.arguments.items() if name in names}


def _play_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of the `given` options that decide which of a shipped agent's weights are meant."""
    options = {name: given[name] for name in RULE_OPTIONS if name in given}
    if isinstance(given.get("deals"), str):
        options["deals"] = given["deals"]
    return options


def _are_positions(deals: Any) -> bool:
    if isinstance(deals, States):
        return True
    is_list = is_sequence(deals) and not isinstance(deals, range)
    return is_list and any(isinstance(deal, Game | Mapping) for deal in deals)


def _with_positions(config: RunConfig[Any], positions: DealsOption, deal_order: str | None) -> RunConfig[Any]:
    """Return `config` with start positions, of which it stores only the number, the order and a hash."""
    order = {} if deal_order is None else {"deal_order": deal_order}
    env = replace(config, options=config.options | {"deals": positions} | order).env
    refuse_benchmark_games(env, positions)
    states = b"".join(state.tobytes() for state in env.deals.records["state"])  # type: ignore[union-attr]
    record = {
        "positions": len(positions),
        "digest": hashlib.sha256(states).hexdigest()[:16],
        "deal_order": env.deal_order,
    }
    return replace(
        config, objects=replace(config.objects, start_positions=positions), own=config.own | {"deals": record}
    )


def _with_same_positions(config: RunConfig[Any], positions: DealsOption, folder: Path) -> RunConfig[Any]:
    if not _are_positions(positions):
        raise TypeError("deals must be the start positions that train was given: a run stores any other deals")
    stored = config.own["deals"]
    placed = _with_positions(config, positions, stored["deal_order"])
    if not stored.items() <= placed.own["deals"].items():
        raise ValueError(f"{folder} was trained on {_described(config, 'deals')} other than these")
    return replace(config, objects=placed.objects)


def _described(config: RunConfig[Any], name: str) -> str:
    return f"{config.own[name]['positions']} start positions" if name == "deals" else f"{name} {config.own[name]}"


def _require_unchanged(config: RunConfig[Any], folder: Path, with_start: bool) -> None:
    teacher = config.objects.names().get("teacher")
    if teacher != config.own.get("teacher"):
        raise ValueError(f"{folder} was trained with the teacher {config.own['teacher']}, not with {teacher}")
    if "callback" in config.digests and not config.objects.step_callbacks:
        raise ValueError(f"{folder} was trained with your {_described(config, 'callback')}: pass the same in again")
    if changed := config.changed(config.objects.digests() | describe_sources(config, with_start)[0]):
        raise ValueError(
            f"the {changed[0]} has changed since {folder} began, so this would be another run. Restore it, or keep "
            "the weights so far with train(..., start_from=folder) in a new folder"
        )
