"""Functions of the covariates along which a forecast looks for the model's mistakes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise, product

import numpy as np

from causaldecide.campaign.marginals import Labels, Marginal
from causaldecide.core.arrays import Floats, Ints, group_sums

SLOPE, LABEL, BLANK = range(3)
# Whether a piece serves as a term by itself, in products of pairs too, only there, or is a step.
_ALONE, _BOTH, _PAIRED, _STEP = range(4)
Piece = tuple[int, float, float, int]
# A curve bends at the quartiles, and each tail has a slope of its own.
_KNOTS = (0.0, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0)
# These keep the terms near 250, since an export holds their covariance for every arm.
_MOST_PIECES, _MOST_PAIRED, _MOST_SURFACES = 130, 12, 3
# A z statistic that noise seldom reaches among the 66 pairs.
_SIGNIFICANT = 3.0
# Noise alone takes a running sum this far once in a hundred times.
_KOLMOGOROV = 1.63


@dataclass(frozen=True)
class ErrorBasis:
    """Pieces that each read one column, and terms that multiply two pieces.

    A piece of the kind `SLOPE` rises from 0 to 1 between ``start`` and ``end``. One of the kind
    `LABEL` is 1 where the column equals ``start``, and `BLANK` where it has no value. All are then
    less their ``centre``. ``terms`` has axes (factor, term), and -1 stands for no second factor.
    Terms of one ``group`` are shrunk together.
    """

    column: Ints
    kind: Ints
    start: Floats
    end: Floats
    centre: Floats
    terms: Ints
    group: Ints

    def pieces(self, columns: Floats) -> Floats:
        """With axes (piece, row), from columns as `read_columns` gives them."""
        pieces = np.empty((len(self.column), columns.shape[1]))
        described = zip(self.column, self.kind, self.start, self.end, self.centre, strict=True)
        for piece, (j, kind, start, end, centre) in zip(pieces, described, strict=True):
            along = (columns[j] - start) / (end - start)
            piece[:] = (
                along.clip(0, 1) if kind == SLOPE else (kind == LABEL) & (along == 0)
            ) - centre
            piece[np.isnan(along)] = (kind == BLANK) * (1 - centre)
        return pieces

    def __call__(self, columns: Floats, unread: Sequence[int] = ()) -> Floats:
        """With axes (term, row). Terms in the ``unread`` columns are 0."""
        pieces = np.vstack([self.pieces(columns), np.ones(columns.shape[1])])
        for j in unread:
            pieces[np.flatnonzero(self.column == j)] = 0
        return pieces[self.terms[0]] * pieces[self.terms[1]]


def choose_basis(
    marginals: Sequence[Marginal], columns: Floats, effects: Floats, others: Floats
) -> ErrorBasis:
    """A curve in each column, a step where one is seen, and the products and surfaces of pairs.

    ``effects`` are the errors in the effects and ``others`` what else a column may explain,
    with axes (any, row). Where not all columns fit, those that explain most come first.
    """
    listed = [
        (j, *piece)
        for j, marginal in enumerate(marginals)
        for piece in (*_pieces(marginal), *_step(marginal, columns[j], effects))
    ]
    column, kind, start, end, role = np.array(listed, dtype=float).reshape(-1, 5).T
    none = np.empty((2, 0), dtype=np.int64)
    basis = ErrorBasis(column.astype(int), kind.astype(int), start, end, 0 * start, none, none[0])
    present = (~np.isnan(columns)).mean(axis=1)[basis.column]
    centre = basis.pieces(columns).mean(axis=1) / np.where(kind == BLANK, 1, present + 1e-12)
    pieces = replace(basis, centre=centre).pieces(columns)

    groups = _groups(pieces, basis.column, role, np.vstack([effects, others]))
    terms = np.array([term for group in groups for term in group], dtype=np.int64).reshape(-1, 2).T
    used = np.unique(terms[terms >= 0])
    return ErrorBasis(
        basis.column[used], basis.kind[used], start[used], end[used], centre[used],
        np.where(terms < 0, -1, np.searchsorted(used, terms)),
        np.repeat(np.arange(len(groups)), list(map(len, groups))),
    )  # fmt: skip


def _groups(
    pieces: Floats, column: Ints, role: Floats, errors: Floats
) -> list[list[tuple[int, int]]]:
    """The terms, each as the numbers of its two pieces."""
    by_column = np.zeros(column.max(initial=0) + 1)
    np.maximum.at(by_column, column, _strength(pieces, errors))
    order = [k for k in np.lexsort((column, -by_column[column])) if pieces[k].any()]
    singles = [k for k in order if role[k] in (_ALONE, _BOTH)][:_MOST_PIECES]
    steps = {column[k]: k for k in order if role[k] == _STEP}
    leaders = [k for k in order if role[k] in (_BOTH, _PAIRED)][:_MOST_PAIRED]
    pairs = [(a, b) for a, b in combinations(leaders, 2) if column[a] != column[b]]
    groups = [[(k, -1) for k in singles if column[k] == j] for j in np.unique(column[singles])]
    groups += [[(k, -1)] for k in steps.values()] + [[pair] for pair in pairs]

    def middle(leader: int) -> list[int]:
        curve = [k for k in singles if column[k] == column[leader]]
        return (curve[1:5] if len(curve) > 5 else curve[:4]) or [leader]

    # Two columns that each matter are likely to interact, whether or not their product shows it.
    joint = {
        (a, b): max(_strength(pieces[[a]] * pieces[b], errors)[0], by_column[column[[a, b]]].min())
        for a, b in pairs
    }
    for a, b in sorted(joint, key=lambda pair: -joint[pair])[:_MOST_SURFACES]:
        if joint[a, b] > _SIGNIFICANT:
            groups.append(list(product(middle(a), middle(b))))
            if {column[a], column[b]} & steps.keys():
                groups.append([(steps.get(column[a], a), steps.get(column[b], b))])
    return groups


def _pieces(marginal: Marginal) -> Iterator[Piece]:
    if marginal.blank > 0.005:
        yield BLANK, 0.0, 1.0, _ALONE
    if isinstance(marginal, Labels):
        common = np.flatnonzero(marginal.shares > 0.005)[:30]
        for k in common[int(len(marginal.shares) == 2) :].tolist():
            yield LABEL, k, k + 1, _BOTH if k < 3 else _ALONE
    elif len(marginal.values) > 1:
        knots = np.unique(marginal.quantiles(_KNOTS))
        for start, end in pairwise(knots):
            yield SLOPE, start, end, _BOTH if len(knots) == 2 else _ALONE
        if len(knots) > 2:
            inner = int(len(knots) > 5)
            yield SLOPE, knots[inner], knots[-1 - inner], _PAIRED


def _step(marginal: Marginal, values: Floats, errors: Floats) -> Iterator[Piece]:
    """Where the errors' running sum along a column peaks, if that is more than chance."""
    if isinstance(marginal, Labels) or len(points := np.unique(marginal.values)) < 3:
        return
    bins = np.searchsorted((points[1:] + points[:-1]) / 2, values)
    running = np.cumsum([group_sums(bins, row, len(points)) for row in errors], axis=1)[:, :-1]
    peaks = (np.abs(running) / (np.linalg.norm(errors, axis=1)[:, None] + 1e-300)).max(axis=0)
    if peaks[k := peaks.argmax()] > _KOLMOGOROV:
        yield SLOPE, points[k], points[k + 1], _STEP


def _strength(terms: Floats, errors: Floats) -> Floats:
    """Each term's largest z statistic against any of the errors."""
    spread = np.sqrt(terms**2 @ (errors**2).T) + 1e-300
    return (np.abs(terms @ errors.T) / spread).max(axis=1)
