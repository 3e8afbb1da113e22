"""The mark by which our own tables say where they came from.

Two ordinary columns carry it, so that it survives a merge or a trip through a file.

``origin`` is ``kind:covariates[:training]``. The kind is ``sequential`` or ``kfold`` for held-out
estimates, and ``fitted`` for a learner's predictions; the others are short hashes of the covariate
names and of the training rows.

``row_key`` is eight times a hash of the row's covariates, plus what the training data held for
that row: 0 if it was not there, else a digit for its arm and outcome.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import bdtrc

from causaldecide.core.arrays import Ints
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import call
from causaldecide.data.columns import read_numbers
from causaldecide.data.encoding import Encoder, Hashes, mix
from causaldecide.data.study import Study

COLUMNS = ("origin", "row_key")


def mark(
    kind: str, encoder: Encoder, hashes: Hashes, training: str = "", seen: Ints | int = 0
) -> dict[str, ArrayLike]:
    """The two columns."""
    origin = ":".join(filter(None, [kind, _names_hash(encoder), training]))
    return {
        "origin": pd.Categorical.from_codes(np.zeros(len(hashes), dtype=np.int8), [origin]),
        "row_key": _short(hashes) * 8 + seen,
    }


@dataclass(frozen=True)
class TrainingRecord:
    """Enough about a learner's training rows to know them again."""

    fingerprint: str
    keys: Hashes
    cells: Ints

    @classmethod
    def of(cls, study: Study) -> TrainingRecord:
        # A row is known by its covariates if no other has them, or else together with its label.
        # Rows made from counts are numbered alike in any two studies, so their labels say nothing.
        labelled = _labelled(study.row_hashes, study.index)
        keys = np.concatenate(
            [study.row_hashes, labelled if study.counts is None else 0 * labelled]
        )
        distinct, first, counts = np.unique(keys, return_index=True, return_counts=True)
        cells = np.tile(_cells(study), 2)[first[counts == 1]]
        return cls(_fingerprint(study), distinct[counts == 1], cells)

    def mark(self, encoder: Encoder, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        hashes = encoder.hash_rows(frame)
        seen = np.zeros(len(frame), dtype=np.int8)
        for keys in (hashes, _labelled(hashes, frame.index)):
            at = np.searchsorted(self.keys, keys)
            known = np.flatnonzero(at < len(self.keys))
            known = known[self.keys[at[known]] == keys[known]]
            seen[known] = self.cells[at[known]]
        return mark("fitted", encoder, hashes, self.fingerprint, seen)


def verify(study: Study, table: pd.DataFrame, name: str) -> list[str]:
    """Refuse a table made in-sample or for other rows. Return notes on what was not checked.

    ``table`` is already aligned with the study.
    """
    if not set(COLUMNS) <= set(table.columns) or table["origin"].isna().all():
        return [
            f"The origin of {name} was not verified, as it has no mark. The results hold only if "
            "no row's estimate came from a model that saw that row's outcome."
        ]
    numbers = read_numbers(table["row_key"])
    marked = ~np.isnan(numbers)
    keys = np.where(marked, numbers, 0).astype(np.int64)
    origins = [str(origin).split(":") for origin in table["origin"].dropna().unique()]
    comparable = all(origin[1:2] == [_names_hash(study.encoder)] for origin in origins)
    if comparable and (other := marked & (keys // 8 != _short(study.row_hashes))).any():
        raise InputError(
            f"{_sentence(name)} was made for other rows: in {other.sum():,} of {len(study):,} the "
            "covariates differ from the study's, although the index matches. Predict on the "
            "study's own frame."
        )
    trained_on = {origin[2] for origin in origins if len(origin) > 2}
    if trained_on and (_fingerprint(study) in trained_on or _recognised(study, keys % 8)):
        raise InputError(
            f"{_sentence(name)} is in-sample: its model was trained on rows of this study, which "
            f"shows gains that are not there. Use {call('cross_predict', 'learner', 'study')}, or "
            "judge on a separate sample."
        )
    notes = []
    if not comparable:
        notes.append(
            f"That {name} belongs to these rows was not verified: it was made with other "
            "covariates."
        )
    if any(origin[0] == "kfold" for origin in origins):
        notes.append(
            f"{_sentence(name)} comes from pooled K-fold cross-validation, whose intervals can be "
            "too narrow. The default scheme of cross_predict gives valid ones."
        )
    return notes


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]


def _recognised(study: Study, seen: Ints) -> bool:
    """Whether rows that resemble training rows share their arm and outcome beyond chance."""
    cells = _cells(study)[seen > 0]
    if len(cells) == 0:
        return False
    agreeing = int((cells == seen[seen > 0]).sum())
    chance = float((np.bincount(_cells(study), minlength=8) / len(study))[cells].mean())
    surprise = bdtrc(agreeing - 1, len(cells), chance)
    if agreeing == len(cells):
        return bool(surprise < 1e-4)
    # Covariates alone can make look-alikes agree more than at random, but not nearly always.
    return bool(surprise < 1e-9 and agreeing / len(cells) > (3 + chance) / 4)


def _cells(study: Study) -> Ints:
    """A digit from 1 to 6 for each row's arm and outcome. An amount gives one bit of its hash."""
    bit = study.y if study.family.binary else pd.util.hash_array(study.y.astype(np.float32) + 0) % 2
    return (1 + 2 * (study.arm % 3) + bit).astype(np.int8)


def _short(hashes: Hashes) -> Ints:
    """40 bits, which stay exact in doubles, in R and in a spreadsheet."""
    return (hashes >> np.uint64(24)).astype(np.int64)


def _labelled(hashes: Hashes, index: pd.Index) -> Hashes:
    return mix(hashes, _index_hashes(index))


def _index_hashes(index: pd.Index) -> Hashes:
    if isinstance(index.dtype, np.dtype) and index.dtype.kind == "i":
        return pd.util.hash_array(index.to_numpy(), categorize=False)
    return pd.util.hash_pandas_object(index, categorize=False).to_numpy()


def _names_hash(encoder: Encoder) -> str:
    return hashlib.sha256(repr(sorted(map(str, encoder.names))).encode()).hexdigest()[:4]


def _fingerprint(study: Study) -> str:
    """A hash of the rows that ignores their order and labels."""
    rows = mix(mix(study.row_hashes, _cells(study).astype(np.uint64)), np.uint64(1))  # type: ignore[arg-type]
    if study.people is not None:
        rows = mix(rows, study.people.astype(np.uint64))
    return f"{int(rows.sum()) >> 24:010x}"
