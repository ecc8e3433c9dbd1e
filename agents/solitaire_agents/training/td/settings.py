"""The settings of a run of `algorithm="td"`."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from solitaire_agents.players.value.files import MOST_WIN_BONUS, has_value_inputs
from solitaire_agents.players.value.network import MOST_WIDTH, WIDTH_STEP
from solitaire_agents.training.settings import RunSettings, setting
from solitaire_env.env.options import EnvOptions


@dataclass(frozen=True)
class TDSettings(RunSettings):
    """The settings of a run that learns a value network by TD(λ). `train` takes each as a keyword argument.

    Args:
        steps: Turns to learn from, one for each card that is turned up, so about 95 a game. Default 3,000,000.
        seed: Seeds the network and the deals. Default 0.
        width: Units in the first layer: a multiple of 64, up to 1,024. Default 128.
        update_steps: Turns that are played, shuffled and then learned from, each once. Default 32,768.
        batch_size: Turns in one gradient step. Default 512.
        learning_rate: Adam's rate after a short warm-up. It falls in a line to zero. Default 0.0012.
        td_lambda: 0 learns from the next turn's value, and 1 from the game's result. Default 0.7.
        win_bonus: The cards that a win is worth to the player, besides its own. Default 20.
        patience: A turn's search ends some positions after its last improvement. Their number grows from 10 to this
            over the run, so that early games are quick and the last values are those of careful play. Default 400.
        evaluations: Evaluations during the run, on random deals that it never trains on. Default 10.
        eval_games: Games in each evaluation. Default 200.
        checkpoint_seconds: Time between checkpoints. Default 30.

    Raises:
        TypeError: If a setting has the wrong type.
        ValueError: If a setting is out of range.
    """

    ENV_OPTIONS: ClassVar[tuple[str, ...]] = ("deals", "deal_order")
    LEARNS: ClassVar[str] = "values of positions"
    NETWORK: ClassVar[tuple[str, ...]] = ("width",)

    steps: int = setting(3_000_000, 1, 10**12, "turns to learn from, one for each card that is turned up")
    width: int = setting(128, WIDTH_STEP, MOST_WIDTH, f"units in the first layer, a multiple of {WIDTH_STEP}")
    update_steps: int = setting(32_768, 1, 2**20, "turns that are played, shuffled and then learned from")
    batch_size: int = setting(512, 1, 65_536, "turns in one gradient step")
    learning_rate: float = setting(1.2e-3, 0, 1, "after a short warm-up; it falls in a line to zero")
    td_lambda: float = setting(0.7, 0, 1, "0 learns from the next turn's value, and 1 from the game's result")
    win_bonus: float = setting(20.0, 0, MOST_WIN_BONUS, "the cards that a win is worth, besides its own")
    patience: int = setting(400, 1, 8192, "a turn's search stops after this many positions with no improvement")

    @classmethod
    def chosen(cls, env: EnvOptions, given: dict[str, Any]) -> Self:
        """The settings in `given`. A ValueError is raised if the game of `env` has no inputs for a value network."""
        if not has_value_inputs(env.variant.game_id):
            raise ValueError(
                f"td learns the value of a position before a hidden card is turned up, and "
                f"{env.variant.engine.definition.NAME} has no inputs for that: use the algorithm ppo"
            )
        return cls(**given)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % WIDTH_STEP:
            raise ValueError(f"td needs a width that is a multiple of {WIDTH_STEP}, not {self.width}")
