"""Muon (Jordan et al., 2024), which steps a weight matrix equally far along each of its gradient's directions.

A fault's size may lie in a direction a hundred times fainter than the strokes, where Adam makes slow progress.
torch's own Muon takes no convolutions and works in bfloat16, which most CPUs only emulate.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
ITERATIONS = 5
LINEAR, CUBIC, QUINTIC = 3.4445, -4.775, 2.0315  # Of the polynomial that drives each singular value towards 1


class Muon(torch.optim.Adam):
    """Muon for the hidden layers' weights, and Adam for the biases, norms and last layer."""

    def __init__(self, parameters: Iterable[nn.Parameter], rate: float) -> None:
        parameters = list(parameters)
        hidden = [each for each in parameters if each.ndim > 1][:-1]
        others = [each for each in parameters if all(each is not weights for weights in hidden)]
        super().__init__([{"params": hidden}, {"params": others}], rate, foreach=True)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss, hidden = closure() if closure else None, self.param_groups[0]
        for weights in hidden["params"]:
            if (gradient := weights.grad) is not None:
                state = self.state[weights] or {"step": torch.zeros(()), "momentum": torch.zeros_like(gradient)}
                self.state[weights] = state  # Adam looks for `step` when it restores a checkpoint.
                ahead = gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
                weights.data.sub_(orthogonalised(ahead.flatten(1)).reshape(weights.shape), alpha=hidden["lr"])
                weights.grad = None  # So that Adam passes over it
        super().step()
        return loss


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=CUBIC, alpha=QUINTIC), matrix, beta=LINEAR)
    return matrix
