"""The settings of a training run, and its folder."""

import json
import shlex
import shutil
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from solitaire_agents.policy.shape import MOST_LAYERS, MOST_WIDTH, POLICIES, WEIGHTS
from solitaire_env import games
from solitaire_env._shared.checks import choice, flag, real_number, whole_number
from solitaire_env._shared.files import PathLike, check_format, read_json, write_text
from solitaire_env.engine.variant import RULE_OPTIONS, refuse_unknown
from solitaire_env.env.options import ENV_OPTIONS, EnvOptions

FORMAT = 1
RUN, CHECKPOINT = "run.json", "checkpoint.safetensors"
LOG, CURVE, TENSORBOARD = "progress.csv", "curve.png", "tensorboard"
_BENCHMARK = range(1, 10_001)
_MOST_LISTED_DEALS = 20_000


def _setting(default: Any, low: Any, high: Any, meaning: str) -> Any:
    return field(default=default, metadata={"low": low, "high": high, "help": meaning})


@dataclass(frozen=True)
class Settings:
    """Everything about a run that is not an option of the environment."""

    steps: int = _setting(1_000_000, 1, 10**12, "steps to train for, rounded up to whole updates")
    seed: int = _setting(0, 0, 2**32 - 1, "seeds the network and the deals")
    policy: str = _setting("cards", POLICIES, None, "cards (CardPolicy) or mlp (SB3's MlpPolicy)")
    width: int = _setting(64, 1, MOST_WIDTH, "units in a layer")
    layers: int = _setting(2, 1, MOST_LAYERS, "hidden layers")
    n_envs: int = _setting(125, 1, 8192, "games played side by side")
    n_steps: int = _setting(64, 2, 2048, "steps of each game between updates")
    batch_size: int = _setting(500, 2, 65_536, "steps in one gradient step")
    epochs: int = _setting(2, 1, 100, "passes over the steps of an update")
    learning_rate: float = _setting(1.5e-3, 0, 1, "at the start; it falls in a line to zero")
    gamma: float = _setting(0.995, 0, 1, "the discount")
    gae_lambda: float = _setting(0.8, 0, 1, "lower trusts the value head more")
    clip_range: float = _setting(0.2, 0, 1, "PPO's limit on the change of a probability")
    entropy: float = _setting(0.01, 0, 10, "the weight of the entropy bonus")
    reward_scale: float = _setting(0.1, 0, 100, "multiplies the environment's reward")
    win_bonus: float = _setting(0.0, 0, 100, "added to the scaled reward of a win")
    step_cost: float = _setting(0.0, 0, 100, "taken from the scaled reward of each step, so that dawdling does not pay")
    sure_cards: int = _setting(0, 0, 255, "seven games in eight stop as won at this many cards home; 0 is off")
    max_episode_steps: int = _setting(500, 1, 10**6, "the step limit while training")
    skip_forced: bool = _setting(True, None, None, "play a move that leaves no choice without using a step")
    bfloat16: bool = _setting(True, None, None, "train in 16 bits where the hardware has them")
    threads: int = _setting(1, 1, 256, "threads for torch")
    evaluations: int = _setting(10, 0, 1000, "evaluations during the run, on random deals that it never meets")
    eval_games: int = _setting(200, 1, 100_000, "games in each of them")
    checkpoint_seconds: float = _setting(30.0, 0, 86_400, "time between checkpoints")

    def __post_init__(self) -> None:
        for each in fields(self):
            name, value = each.name, getattr(self, each.name)
            low, high = each.metadata["low"], each.metadata["high"]
            if each.type is bool:
                value = flag(name, value)
            elif each.type is str:
                value = choice(name, value, low)
            elif each.type is int:
                value = whole_number(name, value, low, high)
            else:
                value = real_number(name, value, low, high)
            object.__setattr__(self, name, value)
        if self.n_envs * self.n_steps > 2**20:
            raise ValueError(f"n_envs times n_steps must be at most {2**20:,}")
        if self.n_envs * self.n_steps % self.batch_size == 1:
            raise ValueError("batch_size would leave a last batch of one step: choose a divisor of n_envs * n_steps")


SETTING_NAMES = tuple(each.name for each in fields(Settings))


@dataclass(frozen=True)
class Plan:
    """What a run trains on, and how."""

    game_id: str
    #: The environment's options, as JSON can hold them.
    options: dict[str, Any]
    settings: Settings
    #: The weights that it starts from, if not from scratch.
    start_from: str | None = None

    @classmethod
    def of(cls, game_id: str, given: dict[str, Any], start_from: str | None = None) -> "Plan":
        refuse_unknown(given, SETTING_NAMES + RULE_OPTIONS + ENV_OPTIONS)
        options: dict[str, Any] = {"no_repeat": True}
        options |= {name: value for name, value in given.items() if name not in SETTING_NAMES}
        if isinstance(options.get("deals"), dict):
            options["deals"] = range(*options["deals"].get("range", ()))
        env = EnvOptions.of(game_id, options)
        settings = {name: value for name, value in given.items() if name in SETTING_NAMES}
        has_piles = env.observation == "features" and env.variant.engine.definition.FEATURE_SHAPE[0]
        if not has_piles and settings.setdefault("policy", "mlp") == "cards":
            raise ValueError("the cards policy reads the features of each pile: use observation='features'")
        options = env.variant.options | {name: getattr(env, name) for name in ENV_OPTIONS}
        return cls(env.variant.game_id, options | {"deals": _storable(env.deals)}, Settings(**settings), start_from)

    @property
    def env_options(self) -> dict[str, Any]:
        deals = self.options["deals"]
        return self.options | {"deals": range(*deals["range"]) if isinstance(deals, dict) else deals}

    @property
    def command(self) -> str:
        """The command that trains this again."""
        usual = Plan.of(self.game_id, {})
        now, before = self.env_options | asdict(self.settings), usual.options | asdict(usual.settings)
        words = ["solitaire", "train", games.plain_name(self.game_id)]
        for name, value in now.items():
            if name in ("steps", "seed") or (value != before[name] and name != "render_mode"):
                words += _flag(name, value)
        return shlex.join(words + (["--start-from", self.start_from] if self.start_from else []))

    def describe(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "command": self.command,
            "game": self.game_id,
            "options": self.options,
            "settings": asdict(self.settings),
            "start_from": self.start_from,
        }


def _storable(deals: Any) -> Any:
    if isinstance(deals, str):
        return deals
    met = (deal in deals for deal in _BENCHMARK) if isinstance(deals, range) else (deal in _BENCHMARK for deal in deals)
    if any(met):
        raise ValueError("deals 1 to 10,000 are the benchmark, so they are not trained on: choose higher numbers")
    if isinstance(deals, range):
        return {"range": [deals.start, deals.stop, deals.step]}
    if len(deals) > _MOST_LISTED_DEALS:
        raise ValueError(f"a run takes a list of at most {_MOST_LISTED_DEALS:,} deals: give a range instead")
    return list(deals)


def _flag(name: str, value: Any) -> list[str]:
    word = name.replace("_", "-")
    if name == "no_repeat":
        return ["--allow-repeats"]
    if isinstance(value, bool):
        return [f"--{word}" if value else f"--no-{word}"]
    if isinstance(value, range) and value.step == 1:
        value = f"{value.start}-{value.stop - 1}"
    elif isinstance(value, range | list):
        value = ",".join(map(str, value[:_MOST_LISTED_DEALS]))
    return [f"--{word}", "unlimited" if value is None else str(value)]


def create_run(folder: Path, plan: Plan, overwrite: bool) -> None:
    """Make the folder, and write the plan to it. `overwrite` removes a run's own files, and no others."""
    if (folder / RUN).is_file():
        if not overwrite:
            raise ValueError(f"{folder} already holds a run: resume it, choose another folder, or ask to overwrite it")
        for name in (CHECKPOINT, WEIGHTS, LOG, CURVE):
            (folder / name).unlink(missing_ok=True)
        shutil.rmtree(folder / TENSORBOARD, ignore_errors=True)
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} exists, and is neither empty nor a run: choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(f"cannot make the folder {folder}: {error.strerror}") from error
    write_text(folder / RUN, json.dumps(plan.describe(), indent=2) + "\n")


def read_plan(folder: PathLike) -> Plan:
    path = Path(folder, RUN)
    if not path.is_file():
        raise ValueError(f"there is no run in {path.parent}: it has no {RUN}")
    saved = read_json(path)
    check_format(str(path), saved.get("format") if isinstance(saved, dict) else None, FORMAT)
    try:
        return Plan.of(saved["game"], saved["options"] | saved["settings"], saved["start_from"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
