"""The settings of a run of `algorithm="td"`."""

from dataclasses import dataclass
from typing import ClassVar

from solitaire_agents.players.value.files import MAX_WIN_BONUS, has_value_inputs
from solitaire_agents.players.value.network import MAX_WIDTH, WIDTH_STEP
from solitaire_agents.training.base_settings import MAX_STEPS, RunSettings, documented, setting
from solitaire_env.env.options import EnvOptions


@documented
@dataclass(frozen=True, kw_only=True)
class TDSettings(RunSettings):
    """The settings of a run that learns a value network by TD(λ). `train` takes each as a keyword argument."""

    ENV_OPTIONS: ClassVar[tuple[str, ...]] = ("deals", "deal_order")
    NETWORK: ClassVar[tuple[str, ...]] = ("width",)

    steps: int = setting(3_000_000, "Turns to learn from: one for each card turned up, about 95 a game.", 1, MAX_STEPS)
    width: int = setting(128, f"Units in the first layer, a multiple of {WIDTH_STEP}.", WIDTH_STEP, MAX_WIDTH)
    update_steps: int = setting(32_768, "Turns that are played, shuffled and then learned from once.", 1, 2**20)
    batch_size: int = setting(512, "Turns in one gradient step.", 1, 65_536)
    learning_rate: float = setting(1.2e-3, "Adam's rate after a short warm-up. It falls in a line to zero.")
    td_lambda: float = setting(0.7, "0 learns from the next turn's value, and 1 from the game's result.")
    win_bonus: float = setting(20.0, "The cards that a win is worth to the player, besides its own.", 0, MAX_WIN_BONUS)
    patience: int = setting(
        400,
        "A turn's search ends some positions after its last improvement. Their number grows from 10 to this over "
        "the run, so that early games are quick.",
        1,
        8192,
    )

    def check(self, env: EnvOptions) -> None:
        """Raise a ValueError if the game of `env` has no inputs for a value network."""
        if not has_value_inputs(env.variant.game_id):
            raise ValueError(
                f"td learns the value of a position before a hidden card is turned up, and "
                f"{env.variant.engine.definition.NAME} has no inputs for that: use the algorithm ppo"
            )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % WIDTH_STEP:
            raise ValueError(f"td needs a width that is a multiple of {WIDTH_STEP}, not {self.width}")
