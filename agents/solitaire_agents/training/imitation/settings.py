"""The settings of a run of `algorithm="imitation"`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from solitaire_agents.training.base_settings import default_policy, documented, setting
from solitaire_agents.training.ppo.settings import HEAD_START_PRESET, RolloutSettings
from solitaire_env.env.options import EnvOptions


@documented
@dataclass(frozen=True, kw_only=True)
class ImitationSettings(RolloutSettings):
    """The settings of `train(..., algorithm="imitation")`.

    The pupil plays, the teacher labels every position that it reaches, and the policy learns those labels (DAgger).
    Its value head learns the pupil's own returns, as in PPO, so that PPO can start from the result. As in PPO,
    `win_bonus` is 3 in Shady Lanes with a head start.
    """

    teacher: object = setting("value", "The agent to imitate: any that evaluate takes. With no stock it is search.")
    temperature: float = setting(
        0.2,
        "For a teacher with action_values: an action that is this many cards worse than the best gets 1/e of its "
        "weight in the label.",
        1e-6,
        100,
    )
    patience: int = setting(
        0, "For a value player as teacher: less labels faster and a little worse. 0 keeps its own.", 0, 65_536
    )

    steps: int = 200_000
    width: int = 32
    layers: int = 1
    n_envs: int = 250
    n_steps: int = 8
    batch_size: int = 250
    learning_rate: float = 0.003
    optimizer: str = "soap"
    gamma: float = 0.999

    @classmethod
    def preset(cls, env: EnvOptions, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the defaults that suit `env`, whatever is `given`."""
        preset: dict[str, Any] = {"policy": default_policy(env)}
        if not env.variant.engine.definition.HAS_STOCK:
            preset["teacher"] = "search"
        elif env.head_starts[1]:
            preset["win_bonus"] = HEAD_START_PRESET["win_bonus"]
        return preset
