"""`train` and `resume`."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from solitaire_agents.training.new_runs import TrainKeywords as TrainKeywords
from solitaire_agents.training.new_runs import new_plan, with_starts
from solitaire_agents.training.own_parts import OwnParts
from solitaire_agents.training.runs import is_finished, is_in_place, occupied, read_plan, with_more_steps, write_plan
from solitaire_agents.training.seed_sets import plans_to_resume
from solitaire_agents.training.seeds import extend_seeds, run_all
from solitaire_agents.training.trainer import Trainer, training
from solitaire_env.env.options import DealsOption
from solitaire_env.utils.checks import flag
from solitaire_env.utils.files import PathLike


def train(
    game_id: str,
    steps: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    *,
    algorithm: str | None = None,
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

    Ctrl-C or SIGTERM saves the run after the update under way, and then raises KeyboardInterrupt. Resuming it gives
    the weights of an unbroken run. The generators of `random`, NumPy and torch are left as they were.

    Example:
        `train("ShadyLanesMedium-v0", out="runs/medium")`

    Args:
        game_id: "ShadyLanes-v0", "Indefatigable-v0", a task such as "ShadyLanesEasy-v0", or a game that you registered.
        steps: How long to train. The default is the algorithm's, and its class of settings states it.
        seed: Seeds the network and the deals. Default 0. Runs with different seeds share no random deals.
        out: A folder for the run's settings, weights, checkpoint and logs. By default nothing is written. If it
            holds this very run, unfinished and with none of your own objects, that run goes on.
        algorithm: "ppo" for MaskablePPO, "dqn" for `MaskedDQN`, "imitation" to learn from a `teacher`, or "td" for the
            value player of Shady Lanes. The default is PPO, or that of a DQN or TD run given as `start_from`.
        overwrite: Replace the run in `out`. The old one stays until the new one has a checkpoint. Default False.
        start_from: The first weights: a shipped agent such as "ppo" or "value", a run's folder, a trained agent, or an
            SB3 model. Its network is then the default. A run also supplies the rules, options and settings that you
            leave out, except its seed; from a run of another algorithm, the only settings taken are the network's.
            By default the weights are random.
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
            TD. For all but TD, `no_repeat` is True by default. `deals` may not include the benchmark deals 1 to 10,000.
            Start positions as `deals` are not stored, so `resume` takes them again; the evaluations are then on whole
            random deals.

    Returns:
        The trained agent, named for `out`.

    Raises:
        TypeError: If an option is unknown, has the wrong type, or belongs to another algorithm.
        ValueError: If a value is out of range, or `out` is in use or holds another run.
        MemoryError: If the settings need more memory than there is.
    """
    flag("overwrite", overwrite)
    parts = {"policy": policy, "policy_kwargs": policy_kwargs, "wrapper": wrapper, "callback": callback}
    plan, own = new_plan(game_id, algorithm, start_from, {"steps": steps, "seed": seed, **parts, **options}, progress)
    folder = None if out is None else Path(out)
    with training(plan):
        trainer = Trainer(plan, folder, device, minutes, own)
        with nullcontext() if folder is None else occupied(folder):
            trainer.begin(start_from, overwrite)
            return trainer.run(progress)


def resume(
    folder: PathLike,
    *,
    steps: int | None = None,
    workers: int | None = None,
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
    """Finish a run from its last checkpoint, or train it further. A finished run is loaded, and its files untouched.

    Args:
        folder: The run's folder, or the folder that `train_seeds` filled.
        steps: A higher total to train up to. Schedules, such as the learning rate's, are stretched over the new total.
            By default the run's own.
        workers: For the folder of `train_seeds`, how many runs train at once. By default one for each core.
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
        The trained agent. For the folder of `train_seeds`, the runs' folders.

    Raises:
        ValueError: If the folder holds no run, is damaged or in use, or needs an object that is not passed in.
    """
    path = Path(folder)
    plans = plans_to_resume(path)
    plan = next(iter(plans.values()))
    own = replace(OwnParts.of(policy, policy_kwargs, wrapper, callback), objects=objects)
    if deals is not None:
        own = with_starts(own, plan.game_id, plan.rule_options, deals)
    own = own.recalled(plan.own, path)
    if path not in plans:
        return run_all(extend_seeds(plans, steps), False, workers, device, minutes, progress, own)
    if workers is not None:
        raise ValueError(f"workers is for several seeds, and {path} holds a single run")
    # A finished run is only read, so it needs no lock and its folder may be read-only.
    is_read_only = is_finished(path) and is_in_place(path) and with_more_steps(path, plan, steps) == plan
    with training(plan), nullcontext() if is_read_only else occupied(path):
        if read_plan(path) != plan:
            raise ValueError(f"{path} is in use by another run, which has just replaced it")
        trainer = Trainer(with_more_steps(path, plan, steps), path, device, minutes, own)
        trainer.go_on()
        if trainer.plan != plan:
            write_plan(path, trainer.plan)
        return trainer.run(progress)
