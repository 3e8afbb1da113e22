"""Functions of the covariates along which a forecast looks for the model's mistakes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise, product

import numpy as np

from causaldecide.campaign.marginals import Labels, Marginal
from causaldecide.core.arrays import Floats, Ints

SLOPE, LABEL, BLANK = range(3)
_KNOTS = (0.0, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0)
_MOST_PIECES = 130
_MOST_PAIRED = 12
_MOST_SURFACES = 3
_SIGNIFICANT = 3.0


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
        x, kind = columns[self.column], self.kind[:, None]
        along, blank = (x - self.start[:, None]) / (self.end - self.start)[:, None], np.isnan(x)
        found = np.where(kind == SLOPE, np.clip(along, 0, 1), (kind == LABEL) & (along == 0))
        centre = self.centre[:, None]
        return np.where(blank, (kind == BLANK) * (1 - centre), found - centre)

    def __call__(self, columns: Floats, unread: Sequence[int] = ()) -> Floats:
        """With axes (term, row). Terms in the ``unread`` columns are 0."""
        pieces = np.vstack([self.pieces(columns), np.ones(columns.shape[1])])
        for j in unread:
            pieces[np.flatnonzero(self.column == j)] = 0
        return pieces[self.terms[0]] * pieces[self.terms[1]]


def choose_basis(marginals: Sequence[Marginal], columns: Floats, errors: Floats) -> ErrorBasis:
    """A curve in each column and the products of pairs, with a surface for a pair that matters.

    ``errors`` has axes (any, row). Where not all fit, the columns that explain most come first.
    """
    listed = [(j, *piece) for j, own in enumerate(marginals) for piece in _pieces(own)]
    column, kind, start, end, leading = np.array(listed, dtype=float).reshape(-1, 5).T
    none = np.empty((2, 0), dtype=np.int64)
    basis = ErrorBasis(column.astype(int), kind.astype(int), start, end, 0 * start, none, none[0])
    raw = basis.pieces(columns)
    present = (~np.isnan(columns)).mean(axis=1)[basis.column]
    centre = raw.mean(axis=1) / np.where(kind == BLANK, 1, np.maximum(present, 1e-9))
    basis = replace(basis, centre=centre)
    pieces = basis.pieces(columns)

    strength = _strength(pieces, errors)
    by_column = np.zeros(len(marginals))
    np.maximum.at(by_column, basis.column, strength)
    order = [k for k in np.lexsort((column, -by_column[basis.column])) if pieces[k].any()]
    singles = [k for k in order if leading[k] < 2][:_MOST_PIECES]
    leaders = [k for k in order if leading[k]][:_MOST_PAIRED]
    pairs = [(a, b) for a, b in combinations(leaders, 2) if column[a] != column[b]]
    groups = [[(k, -1) for k in singles if column[k] == j] for j in np.unique(column[singles])]
    groups += [[pair] for pair in pairs]
    joint = np.array([_strength((pieces[a] * pieces[b])[None], errors)[0] for a, b in pairs])
    # Two columns that each matter are likely to interact, whether or not their product shows it.
    joint = np.maximum(joint, [by_column[basis.column[list(pair)]].min() for pair in pairs])
    for k in np.argsort(-joint)[: min(_MOST_SURFACES, int((joint > _SIGNIFICANT).sum()))]:
        groups.append(list(product(*(_middle(singles, column, own) for own in pairs[k]))))
    terms = np.array([term for own in groups for term in own], dtype=np.int64).reshape(-1, 2).T
    used = np.unique(terms[terms >= 0])
    return ErrorBasis(
        *(own[used] for own in (basis.column, basis.kind, start, end, centre)),
        np.where(terms < 0, -1, np.searchsorted(used, terms)),
        np.repeat(np.arange(len(groups)), [len(own) for own in groups]),
    )


def _pieces(marginal: Marginal) -> Iterator[tuple[int, float, float, int]]:
    """Kind, start and end, and if it serves alone (0), in products too (1) or only there (2)."""
    if marginal.blank > 0.005:
        yield BLANK, 0.0, 1.0, 0
    if isinstance(marginal, Labels):
        common = np.flatnonzero(marginal.shares > 0.005)[:30]
        for k in common[int(len(marginal.shares) == 2) :]:
            yield LABEL, k, k + 1, int(k < 3)
    elif len(marginal.values) > 1:
        knots = np.unique(marginal.quantiles(_KNOTS))
        for start, end in pairwise(knots):
            yield SLOPE, start, end, int(len(knots) == 2)
        if len(knots) > 2:
            inner = len(knots) > 5
            yield SLOPE, knots[int(inner)], knots[-1 - inner], 2


def _middle(singles: list[int], column: Floats, leader: int) -> list[int]:
    own = [k for k in singles if column[k] == column[leader]]
    return (own[1:5] if len(own) > 5 else own[:4]) or [leader]


def _strength(terms: Floats, errors: Floats) -> Floats:
    """Each term's largest z statistic against any of the errors."""
    spread = np.sqrt(terms**2 @ (errors**2).T) + 1e-300
    return (np.abs(terms @ errors.T) / spread).max(axis=1)
