"""`train` and `resume`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from solitaire_agents.common.progress import say
from solitaire_agents.common.signals import interruptible
from solitaire_agents.training import run_folder
from solitaire_agents.training.arguments import resumed_config
from solitaire_agents.training.seeds import holds_seeds, resume_seeds
from solitaire_agents.training.trainer import Execution, new_trainer, resume_run, starting_up
from solitaire_agents.training.user_objects import UserObjects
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
    start_from: object = None,
    policy: str | type | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    wrapper: Callable[[Any], Any] | None = None,
    callback: object = None,
    device: str = "auto",
    minutes: float | None = None,
    progress: bool = True,
    **options: Any,
) -> Any:
    """Train an agent.

    Ctrl-C or SIGTERM saves the run after the update under way, and then raises KeyboardInterrupt. The same call again,
    or `resume`, gives the weights of an unbroken run. The generators of `random`, NumPy and torch are left as they
    were. If the run's evaluations take long and there is a second core, they are played in a second process.

    Example:
        `train("ShadyLanesMedium-v0", out="runs/medium")`

    Args:
        game_id: "ShadyLanes-v0", "Indefatigable-v0", a task such as "ShadyLanesEasy-v0", or a game that you registered.
        steps: How long to train. The default is the algorithm's for the game.
        seed: Seeds the network and the deals. Default 0. Runs with different seeds share no random deals.
        out: A folder for the run's settings, weights, checkpoint and logs. By default nothing is written. If it
            holds this very run, that run goes on, or is loaded if it is finished. So is one that `resume` made longer.
        algorithm: "ppo" for MaskablePPO, "dqn" for `MaskedDQN`, "imitation" to learn from a `teacher`, or "td" for the
            value player of Shady Lanes. The default is PPO, or that of a DQN or TD run given as `start_from`.
        overwrite: If `out` holds a run, rename it to `NAME.bak-N` and start anew. Default False.
        start_from: The first weights: a shipped agent such as "ppo" or "value", a run's folder, a trained agent, or an
            SB3 model. Its network is then the default. A run also supplies the rules, options and settings that you
            leave out, except its seed; from a run of another algorithm, the only settings taken are the network's.
            By default the weights are random.
        policy: "piles" (`CardPolicy`), "tokens" (`TokenPolicy`), "mlp", or your own subclass of sb3-contrib's
            `MaskableActorCriticPolicy`. Loading runs no code, so pass a class again to `resume` and `load_agent`.
        policy_kwargs: Keyword arguments for the policy's class. The run keeps those that JSON can hold, and the
            others are passed in again like a class.
        wrapper: A function from the training `VecEnv`, whose rewards are already shaped, to a `VecEnv`. It may be
            called more than once. The run keeps the statistics of a `VecNormalize`, and the agent uses them. After any
            other wrapper that changes observations the agent cannot play a bare `Game`: use its `policy` on a wrapped
            environment.
        callback: A function that is given each new row of the log, as a dict with the columns of `progress.csv`,
            and stops the run by returning False; or an SB3 callback; or a list of them. An exception from one
            ends the run at its last checkpoint.
        device: A torch device, such as "cpu" or "cuda". The default, "auto", is CUDA if there is one.
        minutes: Stop after this long, and save. `resume` finishes the run. By default there is no limit.
        progress: Show a progress bar, and a note if the run stops early. Default True.
        **options: The environment's options, as `SolitaireEnv` explains them, and the algorithm's settings, which
            `Settings` explains for PPO, `DQNSettings` for DQN, `ImitationSettings` for imitation and `TDSettings` for
            TD. `deals` may not include the benchmark deals 1 to 10,000, by number or as positions. Start positions are
            not stored, so `resume` takes them again; the evaluations are then on whole random deals.

    Returns:
        The trained agent, named for `out`: a `PolicyAgent`, or for TD a `ValueAgent`.

    Raises:
        TypeError: If an option is unknown, has the wrong type, or belongs to another algorithm.
        ValueError: If a value is out of range, or `out` is in use or holds another run.
        MemoryError: If the settings need more memory than there is.
    """
    flag("overwrite", overwrite)
    execution = Execution(device=device, minutes=minutes, progress=progress)
    arguments = {"steps": steps, "seed": seed, "algorithm": algorithm, "start_from": start_from, "policy": policy}
    arguments |= {"policy_kwargs": policy_kwargs, "wrapper": wrapper, "callback": callback}
    with interruptible():
        trainer = new_trainer(game_id, arguments | options, execution)
        if out is None:
            trainer.train()
            return trainer.agent()
        config = trainer.config
        del trainer  # A replay buffer is large, and `resume_run` makes its own.

        folder = Path(out)
        if overwrite:
            config = run_folder.vacate(folder, config)
        config = run_folder.claim(folder, config)
        if steps_done := run_folder.steps_done(folder):
            say(f"{folder} already holds this run, with {steps_done:,} of its {config.settings.steps:,} steps done.")
        return resume_run(folder, config, execution)


def resume(
    folder: PathLike,
    *,
    steps: int | None = None,
    workers: int | None = None,
    deals: DealsOption | None = None,
    policy: type | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    wrapper: Callable[[Any], Any] | None = None,
    callback: object = None,
    teacher: object = None,
    device: str = "auto",
    minutes: float | None = None,
    progress: bool = True,
) -> Any:
    """Finish a run from its last checkpoint, or train it further. A finished run is loaded, and its files untouched.

    Loading runs no code, so pass in again the objects that `train` was given. One that is missing or was edited is
    refused, and so is a teacher whose weights have changed.

    Args:
        folder: The run's folder, or the folder that `train_seeds` filled.
        steps: A higher total to train up to. Schedules, such as the learning rate's, are stretched over the new total.
            By default the run's own.
        workers: For the folder of `train_seeds`, how many runs train at once. By default as many as the cores allow.
        deals: The start positions, if `train` was given some.
        policy: Your policy class, if `train` was given one.
        policy_kwargs: Those of the run's `policy_kwargs` that JSON cannot hold.
        wrapper: The wrapper, if `train` was given one.
        callback: The callbacks, as for `train`. A function of the log's row cannot change the weights, so any other
            such function may take its place.
        teacher: The teacher, if `train` was given an object as one.
        device: A torch device. The default, "auto", is CUDA if there is one.
        minutes: Stop again after this long. By default there is no limit.
        progress: Show a progress bar, and a note if the run stops early. Default True.

    Returns:
        The trained agent. For the folder of `train_seeds`, the runs' folders.

    Raises:
        ValueError: If the folder holds no run, is damaged or in use, or an object is missing or has changed.
    """
    folder = Path(folder)
    execution = Execution(device=device, minutes=minutes, progress=progress)
    objects = UserObjects.of(
        policy=policy, policy_kwargs=policy_kwargs, wrapper=wrapper, callback=callback, teacher=teacher
    )
    if teacher is not None and objects.teacher is None:
        raise TypeError("teacher must be the object that train was given: a run stores a name or a path itself")
    with interruptible():
        if holds_seeds(folder):
            return resume_seeds(folder, execution, workers, steps=steps, objects=objects, deals=deals)
        with starting_up():
            config = resumed_config(folder, steps, objects, deals)
        if workers is not None:
            raise ValueError(f"workers is for several seeds, and {folder} holds a single run")
        return resume_run(folder, config, execution)
