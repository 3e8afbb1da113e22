"""A fitted regression: posterior draws of sums of terms, in the compact form that predicts."""

from dataclasses import dataclass

import numpy as np

from causaldecide.core.arrays import Floats, Ints, batches
from causaldecide.learners.anchor.basis import Dictionary
from causaldecide.learners.anchor.link import Link
from causaldecide.learners.anchor.state import NONE, Draw, Located, Reals

# So many draws of means at a time stay in the processor's cache.
_BATCH_VALUES = 50_000


@dataclass(frozen=True)
class Regression:
    """Factor ``f`` is ``values[start[f] + bin]`` of ``covariate[f]``; factor 0 is the constant 1.

    A row of ``terms`` is a line and three factors, with one of the ``coefficients``. The line is
    ``pattern * draws + draw``. ``loadings`` has axes (pattern, arm), and ``forms`` one per draw.
    """

    link: Link
    forms: Ints
    loadings: Floats
    values: Reals
    start: Ints
    covariate: Ints
    terms: Ints
    coefficients: Reals

    @classmethod
    def of(
        cls, draws: list[Draw], dictionary: Dictionary, link: Link, loadings: Floats
    ) -> Regression:
        draws = sorted(draws, key=lambda draw: draw.form)
        lines = np.concatenate([d.patterns * len(draws) + k for k, d in enumerate(draws)])
        factors, centres, coefficients = (
            np.concatenate([getattr(d, name) for d in draws])
            for name in ("factors", "centres", "coefficients")
        )
        used, numbers = np.unique(np.append(NONE, factors), return_inverse=True)
        # Centring a term moves its line's constant.
        products = np.column_stack([lines, np.sort(numbers[1:].reshape(factors.shape))])
        terms, same = np.unique(
            np.vstack([products, products * [1, 0, 0, 0]]), axis=0, return_inverse=True
        )
        tables = [np.ones(1, np.float32), *map(dictionary.table, used[1:])]
        return cls(
            link,
            np.array([draw.form for draw in draws]),
            loadings,
            np.concatenate(tables),
            np.cumsum([0, *map(len, tables)]),
            np.append(0, dictionary.covariate[used[1:]]),
            terms.astype(np.uint32 if terms.max() >= 2**16 else np.uint16),
            np.bincount(same, np.append(coefficients, -coefficients * centres)).astype(np.float32),
        )

    def table(self, factor: int) -> Floats:
        return self.values[self.start[factor] : self.start[factor + 1]].astype(np.float64)

    def draws(self, located: Located) -> Floats:
        """Draws of the mean, with axes (arm, draw, row)."""
        from causaldecide.learners.anchor import loops

        sums = np.zeros((len(self.loadings), len(self.forms), located.shape[1]))
        lines = sums.reshape(-1, located.shape[1])
        arrays = self.values, self.start, self.covariate, self.terms, self.coefficients
        loops.add_terms(np.ascontiguousarray(located), *arrays, lines)
        means = np.tensordot(self.loadings[1:].T, sums[1:], 1)
        for form in np.unique(self.forms):
            of_form = slice(*np.searchsorted(self.forms, [form, form + 1]))
            means[:, of_form] = self.link.combine(form, sums[0, of_form], means[:, of_form])
        return self.link.mean(means)

    def means(self, located: Located) -> Floats:
        """The posterior means, with axes (arm, row)."""
        parts = batches(located.shape[1], self.batch_rows)
        return np.hstack([self.draws(located[:, rows]).mean(axis=1) for rows in parts])

    @property
    def batch_rows(self) -> int:
        return 64 * max(_BATCH_VALUES // (64 * self.loadings.shape[1] * len(self.forms)), 1)
