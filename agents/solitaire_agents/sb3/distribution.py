"""A masked distribution over actions that is quick on a processor."""

from typing import Any, Self

import torch
from sb3_contrib.common.maskable.distributions import MaskableCategorical, MaskableCategoricalDistribution
from torch import Tensor

#: The logit of a masked action. Its probability is exactly 0, and unlike minus infinity it gives 0 times that.
_MASKED = -1e8


class MaskedDistribution(MaskableCategoricalDistribution):
    """sb3-contrib's distribution with the same figures, from one softmax.

    Theirs normalises and validates the logits twice, and takes `exp` of the masked ones, which is slow.
    """

    def __init__(self, action_dim: int) -> None:
        self.action_dim = action_dim

    def proba_distribution(self, action_logits: Tensor) -> Self:
        """Start again from these logits, with no mask."""
        self._logits = action_logits.view(-1, self.action_dim)
        self.apply_masking(None)
        return self

    def apply_masking(self, masks: Any) -> None:
        """Allow only the actions whose item of `masks` is not 0. None allows all."""
        self._masks = masks
        self._masked_logits = self._logits
        self._log_probs: Tensor | None = None
        if masks is not None:
            allowed = torch.as_tensor(masks, dtype=torch.bool, device=self._logits.device)
            self._masked_logits = torch.where(allowed.reshape(self._logits.shape), self._logits, _MASKED)

    @property
    def distribution(self) -> MaskableCategorical:  # type: ignore[override]
        """The same as a torch distribution, for code that reads its `probs` or `logits`."""
        return MaskableCategorical(logits=self._logits, masks=self._masks)

    def log_prob(self, actions: Tensor) -> Tensor:
        """The log of the probability of one action in each row."""
        return self._all_log_probs().gather(1, actions.long().reshape(-1, 1)).squeeze(1)

    def entropy(self) -> Tensor:
        """The entropy of each row."""
        return -(self._masked_logits.softmax(1) * self._all_log_probs()).sum(1)

    def sample(self) -> Tensor:
        """A random action for each row."""
        probs = self._masked_logits.detach().softmax(1)
        if not probs.is_cpu:
            return torch.multinomial(probs, 1).squeeze(1)
        # One random number a row, where multinomial draws one an action. It is above 0, so no masked action is hit.
        totals = probs.cumsum(1)
        last = totals[:, -1:]
        if not torch.compiler.is_compiling() and last.isnan().any():
            raise ValueError("the policy's output is not a number: training has diverged, so lower the learning rate")
        return torch.searchsorted(totals, (1 - torch.rand_like(last)) * last).squeeze(1)

    def mode(self) -> Tensor:
        """The likeliest action of each row."""
        return self._masked_logits.argmax(1)

    def _all_log_probs(self) -> Tensor:
        if self._log_probs is None:
            self._log_probs = self._masked_logits.log_softmax(1)
        return self._log_probs
