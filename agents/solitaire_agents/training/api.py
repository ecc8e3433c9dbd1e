"""`train` and `resume`."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Unpack

from solitaire_agents.training.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from solitaire_agents.training.own_parts import OwnParts, as_text, is_object
from solitaire_agents.training.plans import Plan, refuse_benchmark
from solitaire_agents.training.runs import occupied, read_plan
from solitaire_agents.training.settings import SettingKeywords
from solitaire_agents.training.trainer import Trainer
from solitaire_env import Game, States
from solitaire_env._shared.checks import choice, flag
from solitaire_env._shared.files import PathLike
from solitaire_env.engine.variant import RULE_OPTIONS
from solitaire_env.env.options import DealsOption, EnvKeywords, EnvOptions


class TrainKeywords(EnvKeywords, SettingKeywords, total=False):
    """The environment's options and the algorithm's settings, as `train` takes them."""


def train(
    game_id: str,
    steps: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    *,
    algorithm: str = DEFAULT_ALGORITHM,
    overwrite: bool = False,
    start_from: Any = None,
    policy: str | type | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    wrapper: Callable[[Any], Any] | None = None,
    callback: Any = None,
    device: str = "auto",
    minutes: float | None = None,
    progress: bool = True,
    **options: Unpack[TrainKeywords],
) -> Any:
    """Train an agent.

    Ctrl-C saves the run after the update under way, and then raises KeyboardInterrupt.

    Example:
        `train("ShadyLanes-v0", out="runs/ladder", head_start=7)`

    Args:
        game_id: "ShadyLanes-v0", "Indefatigable-v0", or the id of a game that you registered.
        steps: How long to train. The default is the algorithm's: 1,000,000 for PPO, or 1,600,000 for Shady Lanes with a
            head start; 1,000,000 for DQN; 3,000,000 for TD.
        seed: Seeds the network and the deals. Default 0. Runs with different seeds share no random deals.
        out: A folder for the run's settings, weights, checkpoint and logs. By default nothing is written. If it
            holds this very run, unfinished and with none of your own objects, that run goes on.
        algorithm: "ppo" (the default) for MaskablePPO, "dqn" for `MaskedDQN`, or "td" for the value player of
            Shady Lanes.
        overwrite: Replace the run in `out`. The old one stays until the new one has a checkpoint. Default False.
        start_from: The first weights: "ppo" or "value" for the shipped ones, a run's folder, a trained agent,
            or an SB3 model, whose network is then the default. By default they are random.
        policy: "piles" (`CardPolicy`), "tokens" (`TokenPolicy`), "mlp", or your own subclass of sb3-contrib's
            `MaskableActorCriticPolicy`. Loading runs no code, so pass a class again to `resume` and `load_agent`.
        policy_kwargs: Keyword arguments for the policy's class. The run keeps those that JSON can hold, and the
            others are passed in again like a class.
        wrapper: A function from the training `VecEnv`, whose rewards are already shaped, to a `VecEnv`. The run
            keeps the statistics of a `VecNormalize`, and the agent uses them. After any other wrapper that changes
            observations the agent cannot play a bare `Game`: use its `policy` on a wrapped environment.
        callback: A function that is given each new row of the log, as a dict with the columns of `progress.csv`,
            and stops the run by returning False; or an SB3 callback; or a list of them. An exception from one
            ends the run at its last checkpoint.
        device: A torch device, such as "cpu" or "cuda". The default, "auto", is CUDA if there is one.
        minutes: Stop after this long, and save. `resume` finishes the run. By default there is no limit.
        progress: Show a progress bar, and a note if the run stops early. Default True.
        **options: The environment's options, as `SolitaireEnv` explains them, and the algorithm's settings, which
            `Settings` explains for PPO, `DQNSettings` for DQN, `ImitationSettings` for imitation and `TDSettings` for
            TD. For all but TD, `no_repeat` is True by default. `deals` may
            not include the benchmark deals 1 to 10,000. Start positions as `deals` are not stored, so `resume` takes
            them again; the evaluations are then on whole random deals.

    Returns:
        The trained agent, named for `out`.

    Raises:
        TypeError: If an option is unknown, has the wrong type, or belongs to another algorithm.
        ValueError: If a value is out of range, or `out` is in use or holds other files or another run.
        MemoryError: If the settings need more memory than there is.
    """
    flag("overwrite", overwrite)
    given: dict[str, Any] = {"seed": seed, **options} | ({} if steps is None else {"steps": steps})
    if isinstance(policy, str):
        given["policy"], policy = policy, None
    own = OwnParts.of(policy, policy_kwargs, wrapper, callback)
    if _are_positions(given.get("deals")):
        env = EnvOptions.of(game_id, {name: given[name] for name in (*RULE_OPTIONS, "deals") if name in given})
        if not isinstance(given["deals"], States):
            refuse_benchmark([start.deal for start in given["deals"] if isinstance(start, Game)])
        own = replace(own, starts=given.pop("deals"), deal_order=given.pop("deal_order", env.deal_order))
    settings = ALGORITHMS[choice("algorithm", algorithm, ALGORITHMS)].settings
    free = [each.name for each in fields(settings) if each.type is Any]
    own = replace(own, objects={name: given[name] for name in free if is_object(given.get(name))})
    given, own = settings.settle(given, own, start_from)
    source = as_text(start_from)
    folder = None if out is None else Path(out)
    trainer = Trainer(Plan.of(game_id, given, source, algorithm, own.record()), folder, device, minutes, own)
    with nullcontext() if folder is None else occupied(folder):
        trainer.begin(start_from, overwrite)
        return trainer.run(progress)


def resume(
    folder: PathLike,
    *,
    deals: DealsOption | None = None,
    policy: type | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    wrapper: Callable[[Any], Any] | None = None,
    callback: Any = None,
    device: str = "auto",
    minutes: float | None = None,
    progress: bool = True,
    **objects: Any,
) -> Any:
    """Finish a run from its last checkpoint, with its own settings and on new deals. A finished run is just loaded.

    Args:
        folder: The run's folder.
        deals: The start positions, if `train` was given some.
        policy: Your policy class, if `train` was given one.
        policy_kwargs: Those of the run's `policy_kwargs` that JSON cannot hold.
        wrapper: The wrapper, if `train` was given one.
        callback: Callbacks, as for `train`. By default there are none.
        device: A torch device. The default, "auto", is CUDA if there is one.
        minutes: Stop again after this long. By default there is no limit.
        progress: Show a progress bar, and a note if the run stops early. Default True.
        **objects: Any setting for which `train` was given an object, such as an agent as `teacher`.

    Returns:
        The trained agent.

    Raises:
        ValueError: If the folder holds no run, is damaged or in use, or needs an object that is not passed in.
    """
    path = Path(folder)
    read_plan(path)
    with occupied(path):
        plan = read_plan(path)
        own = replace(OwnParts.of(policy, policy_kwargs, wrapper, callback), starts=deals, objects=objects)
        own = own.recalled(plan.own, path)
        trainer = Trainer(plan, path, device, minutes, own)
        trainer.go_on()
        return trainer.run(progress)


def _are_positions(deals: Any) -> bool:
    listed = isinstance(deals, list | tuple) and any(isinstance(each, Game | Mapping) for each in deals)
    return listed or isinstance(deals, States)
