"""A model's decisions for a file, a part at a time, beside the file's own columns."""

import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from causaldecide.api.model import Model
from causaldecide.cli.tables.header import respellings
from causaldecide.cli.tables.layout import WRITTEN, Layout, format_of
from causaldecide.cli.tables.reading import Table
from causaldecide.cli.tables.typed import ANSWERS
from causaldecide.cli.tables.writing import write_table
from causaldecide.cli.tables.xlsx import check_rows
from causaldecide.core.errors import listing, warn
from causaldecide.data.covariates import Category, Numeric
from causaldecide.data.frames import column
from causaldecide.decision.costs import cost_columns


class ScoredFile:
    """``choices`` are the options of `Model.decide`, and ``keep`` the columns to pass on.

    ``count`` is the number of rows, once the file has been read.
    """

    def __init__(
        self,
        model: Model,
        path: Path,
        layout: Layout,
        keep: list[str] | None,
        choices: dict[str, Any],
    ) -> None:
        encoder, priced = model.learner.encoder_, cost_columns(model.costs or {})
        numeric = {c.name for c in encoder.covariates if isinstance(c, Numeric)}
        units = {model.defaults.get("unit")}
        numeric = numeric.union(priced) - units
        if keep is not None and choices.get("holdout"):
            keep = [*keep, *priced]  # measure will need them.
        needed = model.columns(**choices)
        studied = {name: frozenset() if name in numeric else ANSWERS for name in {*needed} - units}
        studied |= {
            c.name: frozenset(c.positions) for c in encoder.covariates if isinstance(c, Category)
        }
        wanted = [*needed, *(keep or ())]
        self._table = Table(path, layout, wanted, numeric, encoder.missing, studied)
        self._model, self._keep, self._choices = model, keep, choices
        self._stages = iter(["Checking", "Scoring", "Writing"])
        self.count = 0

    def write(self, out: Path, reasons: int, verbatim: bool) -> dict[str, Any]:
        """Write the list, and return the ``attrs`` of its decisions."""
        kind = format_of(out, WRITTEN)
        with _each_warning_once():
            listed = self._model.decide_in_parts(lambda: self._read(kind), **self._choices)
            write_table(self._lines(listed, kind, reasons), out, self._table.layout, verbatim)
        return listed.attrs

    def _lines(
        self, listed: Iterable[tuple[pd.DataFrame, pd.DataFrame]], kind: str, reasons: int
    ) -> Iterator[pd.DataFrame]:
        for written, (rows, decisions) in zip(self._table.parts(), listed, strict=True):
            if reasons:
                words = self._model.reasons(rows, reasons, decisions, **self._choices)
                decisions = decisions.join(words)
            # A format with types gets the model's numbers as numbers.
            source = written if kind == "text" else rows.set_axis(written.columns, axis=1)
            yield _beside(self._kept(source), decisions)

    def _read(self, kind: str) -> Iterator[pd.DataFrame]:
        """One pass over the file, which shows its progress if it is long."""
        pause, done = (0.2 if sys.stderr.isatty() else 30), 0
        with tqdm(
            desc=next(self._stages), total=self.count or None, unit=" rows", unit_scale=True,
            delay=2, mininterval=pause, leave=False,
        ) as progress:  # fmt: skip
            for part in self._table.parts():
                progress.update(len(part))
                done += len(part)
                # What would stop the writing stops the first pass.
                self._kept(part)
                if kind == "workbook":
                    check_rows(done)
                yield self._table.understood(part)
        self.count = done

    def _kept(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self._keep is None:
            return rows
        spelt = {name: written for written, name in respellings(rows.columns, self._keep).items()}
        names = dict.fromkeys(spelt.get(name, name) for name in self._keep)
        return rows[[column(rows, name, "--keep").name for name in names]]


def _beside(rows: pd.DataFrame, decisions: pd.DataFrame) -> pd.DataFrame:
    """The decisions' columns keep their names, so that ``treat`` never means something else."""
    renamed = {}
    for name in rows.columns.intersection(decisions.columns):
        renamed[name] = f"{name}_input"
        while renamed[name] in rows.columns or renamed[name] in decisions.columns:
            renamed[name] += "_input"
    if renamed and 0 in rows.index:
        names = f"{listing(renamed)} is written as {listing(renamed.values())}"
        warn(f"The input's {names}.", UserWarning)
    return pd.concat([rows.rename(columns=renamed), decisions], axis=1)


@contextmanager
def _each_warning_once() -> Iterator[None]:
    """Every part of a long file may warn of the same thing, each with a count of its own."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    kinds: dict[str, list[warnings.WarningMessage]] = {}
    for warning in caught:
        without_count = re.sub(r"^[\d,]+( of [\d,]+)?", "", str(warning.message))
        kinds.setdefault(without_count, []).append(warning)
    for first, *others in kinds.values():
        more = f" (That is in one part of the file; {len(others):,} more had the same.)"
        warn(f"{first.message}{more if others else ''}", first.category)
