"""Training with MaskablePPO on the batched engine."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from solitaire_agents.evaluation.report import starting_game
from solitaire_agents.evaluation.scoring import HELD_OUT_SEEDS, PlayJob
from solitaire_agents.jobs.progress import Progress
from solitaire_agents.players.learned import PolicyAgent
from solitaire_agents.players.loading import load_agent
from solitaire_agents.policy.pile_network import PileNetwork
from solitaire_agents.policy.shape import WEIGHTS
from solitaire_agents.policy.weight_files import Network, Shape, read_tensors, save_weights, write_tensors
from solitaire_agents.training.logs import History
from solitaire_agents.training.runs import CHECKPOINT, Plan, create_run, read_plan
from solitaire_agents.training.shaping import TrainingEnv
from solitaire_env._shared.checks import flag, real_number
from solitaire_env._shared.files import PathLike
from solitaire_env.env.options import EnvOptions
from solitaire_env.games import STEP_LIMIT

_LOG_ROWS = 200


def train(
    game_id: str,
    steps: int = 1_000_000,
    seed: int = 0,
    out: PathLike | None = None,
    *,
    overwrite: bool = False,
    start_from: PathLike | None = None,
    device: str = "auto",
    minutes: float | None = None,
    progress: bool = True,
    **options: Any,
) -> PolicyAgent:
    """Train an agent. `options` are the environment's, and the fields of `Settings`.

    The run is kept in the folder `out`, if one is given. `start_from` is "ppo" or a run's folder.
    After `minutes` it stops early, and `resume` can finish it.
    """
    given = {"steps": steps, "seed": seed} | options
    plan = Plan.of(game_id, given, None if start_from is None else os.fspath(start_from))
    trainer = Trainer(plan, None if out is None else Path(out), device, minutes)
    trainer.warm_start()
    if trainer.folder:
        create_run(trainer.folder, plan, flag("overwrite", overwrite))
    return trainer.run(progress)


def resume(
    folder: PathLike, *, device: str = "auto", minutes: float | None = None, progress: bool = True
) -> PolicyAgent:
    """Finish a run from its last checkpoint, with its own settings."""
    trainer = Trainer(read_plan(folder), Path(folder), device, minutes)
    if Path(folder, CHECKPOINT).exists():
        trainer.restore(Path(folder, CHECKPOINT))
    else:
        trainer.warm_start()
    return trainer.run(progress)


class Trainer:
    def __init__(self, plan: Plan, folder: Path | None, device: str, minutes: float | None) -> None:
        self.plan, self.folder, self.history = plan, folder, History()
        self._seconds = math.inf if minutes is None else 60 * real_number("minutes", minutes, 0, 10**6)
        self.settings = settings = plan.settings
        self.shape = Shape(plan.game_id, plan.options["observation"], settings.policy, settings.width, settings.layers)
        self.env = TrainingEnv(plan)
        hardware = _device(device)
        # The last bits of the first weights depend on the number of threads.
        with _torch_threads(settings.threads):
            self.model = MaskablePPO(
                self.shape.policy_class,
                self.env,
                n_steps=settings.n_steps,
                batch_size=min(settings.batch_size, settings.n_envs * settings.n_steps),
                n_epochs=settings.epochs,
                gamma=settings.gamma,
                gae_lambda=settings.gae_lambda,
                clip_range=settings.clip_range,
                ent_coef=settings.entropy,
                policy_kwargs=self.shape.policy_kwargs | {"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
                seed=settings.seed,
                device=hardware,
            )
        self.model.set_logger(Logger(None, []))
        network: Any = self.model.policy.mlp_extractor
        if isinstance(network, PileNetwork):
            network.in_16_bits = settings.bfloat16 and _has_bfloat16(hardware)

    def warm_start(self) -> None:
        if self.plan.start_from is not None:
            agent = load_agent(self.plan.start_from, self.plan.game_id, **self.plan.env_options)
            if not isinstance(agent, PolicyAgent) or agent.network.shape != self.shape:
                raise ValueError(f"{self.plan.start_from} is not a trained policy of this kind, width and layers")
            self.model.policy.load_state_dict(agent.network.weights)

    def run(self, show_progress: bool) -> PolicyAgent:
        settings, model = self.settings, self.model
        stride = settings.n_envs * settings.n_steps
        updates, first = math.ceil(settings.steps / stride), model.num_timesteps // stride
        # Seeds this high are neither a user's nor an evaluation's, and a resumed run meets new deals.
        self.env.seed(((settings.seed + 1) << 64) + (first << 20))
        began = saved = time.monotonic()
        spent = self.history.seconds
        with (
            _torch_threads(settings.threads),
            self.history.tensorboard(self.folder, model.num_timesteps),
            Progress("training", updates * stride, model.num_timesteps, show_progress) as bar,
        ):
            for update in range(first + 1, updates + 1):
                rate = settings.learning_rate * (1 - (update - 1) / updates)
                model.lr_schedule = lambda _, rate=rate: rate  # type: ignore[misc]
                model.learn(stride, reset_num_timesteps=False, log_interval=0x7FFFFFFF)

                scores = self._evaluate() if _due(update, updates, settings.evaluations) else {}
                if scores or _due(update, updates, _LOG_ROWS):
                    clock = {"steps": model.num_timesteps, "seconds": spent + time.monotonic() - began}
                    self.history.add(clock | self.env.take_results() | scores | self._losses())
                bar.update(model.num_timesteps, self.history.note())
                if time.monotonic() - began >= self._seconds:
                    break
                if time.monotonic() - saved >= settings.checkpoint_seconds:
                    self._save()
                    saved = time.monotonic()
        self._save()
        return PolicyAgent(self._network(), self.folder.resolve().name if self.folder else "ppo", settings.seed)

    def _network(self) -> Network:
        weights = self.model.policy.state_dict()
        return Network(self.shape, {name: tensor.detach().cpu().clone() for name, tensor in weights.items()})

    def _losses(self) -> dict[str, float]:
        logged = self.model.logger.name_to_value
        names = ("entropy_loss", "value_loss", "approx_kl", "clip_fraction", "explained_variance", "learning_rate")
        return {name: float(logged[f"train/{name}"]) for name in names}

    def _evaluate(self) -> dict[str, float]:
        options = EnvOptions.of(self.plan.game_id, self.plan.env_options)
        kind = "winnable" if options.deals == "winnable" else "random"
        job = PlayJob(PolicyAgent(self._network()), options.variant, kind, STEP_LIMIT)
        games = [starting_game(job.settings, 2 * HELD_OUT_SEEDS + i) for i in range(self.settings.eval_games)]
        job.play(games)
        return {"eval_win_rate": fmean(g.won for g in games), "eval_mean_cards": fmean(g.cards for g in games)}

    def _save(self) -> None:
        if self.folder is None:
            return
        network, steps = self._network(), self.model.num_timesteps
        tensors = {f"policy/{name}": tensor for name, tensor in network.weights.items()}
        for index, moments in self.model.policy.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in moments.items()}
        notes = {"steps": steps, "network": asdict(self.shape), "history": self.history.rows}
        write_tensors(self.folder / CHECKPOINT, tensors | {"random": torch.get_rng_state()}, notes)
        save_weights(self.folder / WEIGHTS, network, steps)
        self.history.write(self.folder)

    def restore(self, path: Path) -> None:
        tensors, notes = read_tensors(path)
        policy, weights = self.model.policy, {}
        optimizer = policy.optimizer.state_dict()
        try:
            torch.set_rng_state(tensors.pop("random"))
            for key, tensor in tensors.items():
                match key.split("/"):
                    case ["policy", name]:
                        weights[name] = tensor
                    case ["optimizer", index, name]:
                        optimizer["state"].setdefault(int(index), {})[name] = tensor
            policy.load_state_dict(weights)
            policy.optimizer.load_state_dict(optimizer)
            self.model.num_timesteps, self.history = int(notes["steps"]), History(notes["history"])
        except (KeyError, RuntimeError, TypeError, ValueError):
            raise ValueError(f"{path} is not a checkpoint of the run that run.json describes") from None


def _due(update: int, updates: int, times: int) -> bool:
    """Spreads `times` events over a run, with one at its end."""
    return update * times // updates > (update - 1) * times // updates


def _device(name: str) -> torch.device:
    try:
        device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"the device {name!r} cannot be used: {str(error).splitlines()[0][:150]}") from None
    return device


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
