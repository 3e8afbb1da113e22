"""A penalised model of lines and smooth bends, plus the steps and products the data call for.

The anchor samples a like model's posterior. This one is a single mode, because scores need ten
fits and no intervals; docs/learners.md compares the two.
"""

from dataclasses import dataclass, replace

import numpy as np

from causaldecide.core.arrays import Floats, Ints
from causaldecide.data.family import inverse_link
from causaldecide.nuisance import search
from causaldecide.nuisance.basis import BENDS, Basis
from causaldecide.nuisance.response import Response, Terms
from causaldecide.nuisance.shrinkage import BEND, LINE, PRODUCT, STEP, fit_shrunk


@dataclass(frozen=True)
class Additive:
    """``coefficients`` has a column per arm, and a row per basis term, then step, then pair."""

    steps: Floats
    pairs: Ints
    coefficients: Floats
    link: str = "logit"

    def means(self, terms: Terms) -> Floats:
        """With axes (arm, row): the control first, or one line without arms."""
        of_basis, of_extra = np.split(self.coefficients.astype(terms.dtype), [terms.shape[1]])
        index = terms @ of_basis + _extra_terms(terms, self.steps, self.pairs) @ of_extra
        return inverse_link(self.link, index.T.astype(np.float64))


def _extra_terms(terms: Terms, steps: Floats, pairs: Ints) -> Terms:
    width = terms.shape[1]
    extra = np.empty((len(terms), len(steps) + len(pairs)), dtype=terms.dtype, order="F")
    for k, (line, threshold, share) in enumerate(steps):
        extra[:, k] = 2 * ((terms[:, int(line)] > threshold) - share)
    for k, pair in enumerate(pairs, len(steps)):
        first, second = (terms[:, j] if j < width else extra[:, j - width] for j in pair)
        extra[:, k] = first * second
    return extra


def fit_additive(
    basis: Basis, terms: Terms, grids: list[search.Grid], response: Response
) -> Additive:
    kept, width = search.screen(terms, response), terms.shape[1]

    def fit(steps: Floats, pairs: Ints) -> tuple[Additive, Terms, Ints, Response, Floats]:
        design, added = terms if len(kept) == width else terms[:, kept], len(steps) + len(pairs)
        if added:
            design = np.hstack([design, _extra_terms(terms, steps, pairs)])
        kind = np.r_[
            np.where(basis.is_bend[kept], BEND, LINE),
            [STEP] * len(steps),
            [PRODUCT] * len(pairs),
        ].astype(np.int64)
        by_arm, noise = fit_shrunk(design, kind, response)
        coefficients = np.zeros((width + added, len(by_arm)))
        coefficients[np.r_[kept, width : width + added]] = by_arm.T
        index = (design @ by_arm.T.astype(design.dtype))[np.arange(len(design)), response.arm]
        fitted = inverse_link(response.link, index).astype(np.float64)
        scaled = response if noise == 1 else replace(response, weights=response.weights / noise)
        return Additive(steps, pairs, coefficients, response.link), design, kind, scaled, fitted

    no_pairs = np.zeros((0, 2), dtype=np.int64)
    model, design, kind, scaled, fitted = fit(np.zeros((0, 3)), no_pairs)
    steps = search.promising_steps(grids, model.coefficients, scaled, fitted)
    if len(steps):
        model, design, kind, scaled, fitted = fit(steps, no_pairs)
    # Each covariate's second bend is U-shaped, so its products can model ridges and pockets.
    factors = np.r_[np.flatnonzero(kind != BEND)[1:], np.flatnonzero(kind == BEND)[1::BENDS]]
    pairs = search.promising_pairs(design, factors, scaled, fitted)
    if len(pairs):
        del design
        model = fit(steps, np.r_[kept, width : width + len(steps)][pairs])[0]
    return model
