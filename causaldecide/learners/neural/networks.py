"""What the network learners share: an ensemble trained by PyTorch and kept as plain arrays.

One network is trained per fold and stops on that fold's rows. Their weights are stacked along a
first axis, so that one pass trains them all, and the same forward code runs on NumPy to predict.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import add
from types import ModuleType
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, batches
from causaldecide.core.errors import InputError, check_count, check_number
from causaldecide.core.spelling import literal
from causaldecide.core.types import RandomState
from causaldecide.data.family import inverse_link
from causaldecide.data.folds import make_folds
from causaldecide.data.study import Study
from causaldecide.decision.means import Means
from causaldecide.learners.base import Learner
from causaldecide.learners.common import import_extra, standardiser, start
from causaldecide.nuisance.models import information_weights
from causaldecide.nuisance.response import Terms

# A PyTorch tensor while training, and a NumPy array after. PyTorch need not be installed.
type Tensor = Any
# Blocks of layers by name. A block lists each layer's matrix, then its bias.
Blocks = dict[str, list[Tensor]]
Activation = Callable[[Tensor], Tensor]

# Limits on time: the least rows in a step, epochs without gain, and rows that check a network.
_BATCH, _PATIENCE, _MOST_CHECKED = 256, 6, 20_000


def run(block: list[Tensor], x: Tensor, activation: Activation) -> Tensor:
    """A block's output, before any last activation, with axes (network, row, unit)."""
    x = x @ block[0] + block[1]
    for matrix, bias in zip(block[2::2], block[3::2], strict=True):
        x = activation(x) @ matrix + bias
    return x


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkLearner(Learner):
    """A subclass lays out its blocks, and says how they give the arms' outputs.

    An output times ``scale_``, plus ``offset_``, is the log odds or the mean amount.
    """

    predicts_in_threads = True
    hidden: Sequence[int] = (32,)
    penalty: float = 1.0
    learning_rate: float = 0.01
    max_epochs: int = 100
    random_state: RandomState = None
    n_jobs: int | None = None

    def _layout(self, inputs: int, hidden: list[int]) -> dict[str, list[int]]:
        """Each block's layer widths, from its input to its output."""
        raise NotImplementedError

    def _logits(self, blocks: Blocks, x: Tensor, activation: Activation) -> list[Tensor]:
        """Outputs for the outcome if treated and if not, and optionally log odds of treatment."""
        raise NotImplementedError

    def _roughness(self, blocks: Blocks) -> Tensor:
        """Minus the log prior of the weights."""
        raise NotImplementedError

    def _fit(self, study: Study) -> None:
        torch, seed = import_extra("torch", "neural", self), start(self)
        hidden = [check_count("hidden", width, 2, 4096) for width in np.ravel(self.hidden).tolist()]
        if not 1 <= len(hidden) <= 20:
            raise InputError(
                f"hidden must give 1 to 20 layer widths; found {literal(hidden)}.",
                argument="hidden",
            )
        check_number("penalty", self.penalty, 0)
        check_number("learning_rate", self.learning_rate, 1e-6, 1)
        check_count("max_epochs", self.max_epochs, 1, 100_000)
        self.basis_, self.share_ = standardiser(study), float(study.w.mean())
        self.offset_, self.scale_ = _outcome_units(study)
        threads = torch.get_num_threads()
        # Sums must not depend on the number of threads, and networks this small gain nothing.
        torch.set_num_threads(1)
        try:
            with torch.enable_grad():
                self.blocks_ = self._descend(torch, study, hidden, seed)
        finally:
            torch.set_num_threads(threads)

    def _descend(self, torch: ModuleType, study: Study, hidden: list[int], seed: int) -> Blocks:
        rng, n = np.random.default_rng(seed), len(study)
        lines = self.basis_.expand(study.encoder.fill(study.x), np.float32)
        worth = information_weights(study, lines, study.y, True)
        fold = make_folds(study, None, seed)
        held_out = fold == np.arange(fold.max() + 1)[:, None]
        binary = study.family.binary
        outcome = study.y if binary else (study.y - self.offset_) / self.scale_
        x, y, w, weights, held = (
            torch.tensor(values, dtype=torch.float32)
            for values in (lines, outcome, study.w, study.unit_weights, held_out)
        )
        blocks = {
            name: [torch.tensor(a, requires_grad=True) for a in _initial(widths, len(held), rng)]
            for name, widths in self._layout(lines.shape[1], hidden).items()
        }
        log_loss = torch.nn.functional.binary_cross_entropy_with_logits
        noise = 1.0 if binary else _noise_share(lines, study.w, outcome)

        def loss_of(index: Tensor, target: Tensor, rows: Tensor) -> Tensor:
            return log_loss(index, target[rows].expand_as(index), weights[rows], reduction="none")

        def losses(layers: Blocks, rows: Tensor) -> list[Tensor]:
            """Of the outcome, and of the treatment if it is modelled, with axes (network, row)."""
            treated, control, *chance = self._logits(layers, x[rows], torch.nn.functional.elu)
            seen = torch.lerp(control, treated, w[rows])
            if binary:
                first = loss_of(self.offset_ + seen, y, rows)
            else:
                first = weights[rows] * (seen - y[rows]) ** 2 / (2 * noise)
            return [first, *(loss_of(index, w, rows) for index in chance)]

        live = [tensor for block in blocks.values() for tensor in block]
        # The running average of the weights is what is checked and kept: it has less jitter.
        mean = {name: [t.detach().clone() for t in block] for name, block in blocks.items()}
        flat = [tensor for block in mean.values() for tensor in block]
        best, least = [tensor.clone() for tensor in flat], torch.full((len(held),), torch.inf)
        optimiser = torch.optim.Adam(live, self.learning_rate, fused=True)
        batch = min(max(_BATCH, n // 200), n)
        steps, stale = max(n // batch, 20), 0
        checked = rng.permutation(n)[: _MOST_CHECKED * len(held)]
        strength = self.penalty / worth.sum()
        for _ in range(int(self.max_epochs)):
            order = np.concatenate([rng.permutation(n) for _ in range(-(-steps * batch // n))])
            for rows in torch.tensor(order[: steps * batch].reshape(steps, batch)):
                optimiser.zero_grad()
                fit = (sum(losses(blocks, rows)) * (1 - held[:, rows])).sum() / batch
                (fit + strength * self._roughness(blocks)).backward()
                optimiser.step()
                for average, tensor in zip(flat, live, strict=True):
                    average.lerp_(tensor.detach(), 1 / steps)
            parts = (checked[part] for part in batches(len(checked), 4096))
            loss = reduce(add, ((losses(mean, rows)[0] * held[:, rows]).sum(1) for rows in parts))
            stale = 0 if loss.sum() < least.sum() - 0.1 else stale + 1
            if loss.sum() < least.sum():
                best, least = [tensor.clone() for tensor in flat], loss
            if stale == _PATIENCE:
                break
        kept = (tensor.numpy() for tensor in best)
        return {name: [next(kept) for _ in block] for name, block in blocks.items()}

    def _estimate(self, x: Floats, level: float) -> Means:
        link = "logit" if self.family_.binary else "identity"
        filled, means = self.encoder_.fill(x), np.empty((2, len(x)))
        for rows in batches(len(x), 2048):
            arms = self._logits(self.blocks_, self.basis_.expand(filled[rows]), _elu)[:2]
            index = self.offset_ + self.scale_ * np.array(arms)
            means[:, rows] = inverse_link(link, index).mean(axis=1)
        return Means(means[0] - means[1], means[0])


def _outcome_units(study: Study) -> tuple[float, float]:
    total = study.unit_weights @ study.y
    if study.family.binary:
        return float(np.log((total + 0.5) / (len(study) + 0.5 - total))), 1.0
    return float(total / len(study)), float(study.y.std()) or 1.0


def _noise_share(lines: Terms, w: Floats, outcome: Floats) -> float:
    """The variance that a line leaves of a standardised amount. It sets the loss against the
    penalty."""
    rows = slice(None, None, -(-len(w) // _MOST_CHECKED))
    x, y = np.column_stack([lines[rows], w[rows]]), outcome[rows]
    left = y - x @ np.linalg.lstsq(x, y)[0]
    spare = len(y) - x.shape[1]
    return float(np.clip(left @ left / spare, 0.01, 1)) if spare > 10 else 1.0


def _initial(widths: list[int], count: int, rng: np.random.Generator) -> list[Tensor]:
    """Small random matrices and zero biases. An output layer starts at zero."""
    arrays = []
    for before, after in pairwise(widths):
        scale = 0.5 / np.sqrt(before) if after > 1 else 0.0
        arrays += [rng.normal(0, scale, (count, before, after)), np.zeros((count, 1, after))]
    return [array.astype(np.float32) for array in arrays]


def _elu(x: Floats) -> Floats:
    return np.maximum(x, 0) + np.expm1(np.minimum(x, 0))


def ridge(matrices: list[Tensor]) -> Tensor:
    return sum((matrix * matrix).sum() for matrix in matrices)


def group_lasso(matrix: Tensor) -> Tensor:
    """The lengths of each input's weights. Penalising them switches useless inputs off."""
    return ((matrix * matrix).sum(2) + 1e-6).sqrt().sum()
