"""What an SB3 model keeps of the env that trained it. These survive `save` and `load`, where its wrappers do not."""

from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm


def last_observations(model: BaseAlgorithm) -> Any:
    """Return the last batch that the model saw in training, or None if it has not trained."""
    return model._last_obs  # noqa: SLF001


def was_normalized(model: BaseAlgorithm) -> bool:
    """Whether the model trained under a `VecNormalize`."""
    return model._last_original_obs is not None  # noqa: SLF001
