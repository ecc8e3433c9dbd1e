"""The SOAP optimiser: Adam in the eigenbasis of Shampoo's preconditioner (Vyas and others, 2024, arXiv:2409.11321)."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

#: The decay rates of the first and second moments.
_BETA1 = 0.9
_BETA2 = 0.99
_EPSILON = 1e-8
#: Steps between updates of the eigenvectors. Before the first of them, they are updated at every power of two.
_REFRESH = 32
#: A longer side of a matrix is not rotated, as that would cost more than it saves.
_MAX_SIDE = 1024


class Soap(torch.optim.Optimizer):
    """Adam on gradients that are rotated so that their rows, and their columns, are uncorrelated.

    Features of cards are strongly correlated, which slows plain Adam. Parameters that are not matrices get plain Adam.

    Args:
        params: The parameters to train.
        lr: The learning rate.
    """

    def __init__(self, params: Iterable[Tensor], lr: float = 3e-3) -> None:
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Update every parameter that has a gradient."""
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    _update(parameter, parameter.grad, self.state[parameter], group["lr"])


def _update(parameter: Tensor, gradient: Tensor, state: dict[str, Any], rate: float) -> None:
    if not state:
        state.update(_first_state(gradient))
        return  # Eigenvectors that come from this gradient alone would give it a step of noise.
    state["step"] = step = int(state["step"]) + 1
    left = state.get("basis 0")
    right = state.get("basis 1")
    rotated = gradient if left is None else left.T @ gradient
    rotated = rotated if right is None else rotated @ right
    first = state["first"].lerp_(rotated, 1 - _BETA1)
    second = state["second"].mul_(_BETA2).addcmul_(rotated, rotated, value=1 - _BETA2)
    change = first / second.sqrt().add_(_EPSILON)
    if left is not None:
        change = left @ change
        state["covariance 0"].addmm_(gradient, gradient.T, beta=_BETA2)
    if right is not None:
        change = change @ right.T
        state["covariance 1"].addmm_(gradient.T, gradient, beta=_BETA2)
    parameter.add_(change, alpha=-rate * math.sqrt(1 - _BETA2**step) / (1 - _BETA1**step))
    if step % _REFRESH == 0 or step.bit_count() == 1:
        for side in range(2):
            if f"basis {side}" in state:
                _refresh_basis(state, side)


def _first_state(gradient: Tensor) -> dict[str, Any]:
    second = torch.zeros_like(gradient) + gradient.square().mean() * (1 - _BETA2)
    state: dict[str, Any] = {"step": 0, "first": torch.zeros_like(gradient), "second": second}
    if gradient.ndim != 2:
        return state
    for side, rows in enumerate((gradient, gradient.T)):
        if 1 < len(rows) <= _MAX_SIDE:
            state[f"covariance {side}"] = covariance = rows @ rows.T
            # On the CPU, as Apple's MPS has no eigh.
            eigenvectors = torch.linalg.eigh(_conditioned(covariance).cpu()).eigenvectors
            state[f"basis {side}"] = eigenvectors.flip(1).contiguous().to(gradient.device)
    return state


def _refresh_basis(state: dict[str, Any], side: int) -> None:
    """Improve one side's eigenvectors by a step of power iteration, and carry the moments over to the new ones."""
    old = state[f"basis {side}"]
    product = _conditioned(state[f"covariance {side}"]) @ old
    order = (old * product).sum(0).argsort(descending=True, stable=True)
    new = torch.linalg.qr(product[:, order].cpu()).Q.contiguous().to(old.device)
    state[f"basis {side}"] = new
    state["second"] = state["second"].index_select(side, order)
    state["first"] = state["first"] @ (old.T @ new) if side else (new.T @ old) @ state["first"]


def _conditioned(covariance: Tensor) -> Tensor:
    """The matrix at unit scale and of full rank, with the same eigenvectors."""
    identity = torch.eye(len(covariance), dtype=covariance.dtype, device=covariance.device)
    return covariance.nan_to_num() / (covariance.nan_to_num().diagonal().mean() + 1e-30) + 1e-6 * identity
