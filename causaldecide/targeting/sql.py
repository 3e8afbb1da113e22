"""A rule tree as one SELECT statement, in which every name and label is quoted."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import SupportsFloat

import numpy as np

from causaldecide.core.arrays import Bools
from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import literal
from causaldecide.core.types import ColumnName, Label
from causaldecide.data.columns import PLAIN_NUMBER
from causaldecide.targeting.assignment import Assignment
from causaldecide.targeting.bands import Bands, Levels, Ranges

_RULE = 'numbered."rule"'
_AWKWARD = re.compile(r"([\\\x00-\x1f\x7f])")


def statement(tree: Assignment, table: str | Sequence[str]) -> str:
    """See `RuleTree.to_sql`."""
    flags = [name for name in tree.eligible if not isinstance(name, bool | np.bool_)]
    outer = [*flags, *([] if tree.unit is None else [tree.unit])]
    _check_distinct([*(tree.bands[j].covariate.name for j in tree.used), *outer])
    if clashing := [name for name in outer if str(name).lower() == "rule"]:
        raise InputError(
            f"{clashing[0]!r} is the name of a column that the SQL adds. Rename it.",
            column=clashing[0],
        )
    whens = []
    for number, leaf in enumerate(tree.leaves, 1):
        tests = [_condition(tree.bands[j], leaf.allowed[j], tree.missing) for j in leaf.allowed]
        whens.append(("\n       AND ".join(tests) or "TRUE") + f"\n      THEN {number}")
    outputs = {"ecp": _case(_RULE, (_number(leaf.worth) for leaf in tree.leaves), 1)}
    arm = _arm_of_row(tree) if tree.unit is None else _arm_of_unit(tree)
    outputs["treat"] = f"{arm} > 0"
    if len(tree.labels) > 2:
        outputs["arm"] = _case(arm, _labels(tree.labels), 0)
    path = ".".join(map(_name, table if isinstance(table, list | tuple) else [table]))
    return "\n".join(
        [
            "SELECT",
            *(f"  {value} AS {_name(name)}," for name, value in outputs.items()),
            "  numbered.*",
            "FROM (",
            "  SELECT",
            "    CASE",
            *(f"      WHEN {when}" for when in whens),
            '    END AS "rule",',
            "    given.*",
            f"  FROM {path} AS given",
            ") AS numbered",
        ]
    )


def _check_distinct(names: Sequence[ColumnName]) -> None:
    names = list(dict.fromkeys(names))
    lowered = [str(name).lower() for name in names]
    if alike := [name for name in names if lowered.count(str(name).lower()) > 1]:
        raise InputError(
            f"SQL cannot tell the columns {listing(alike)} apart. Rename one before the analysis.",
            column=alike[0],
        )


def _case(subject: str, values: Iterable[object], first: int) -> str:
    whens = " ".join(f"WHEN {number} THEN {value}" for number, value in enumerate(values, first))
    return f"CASE {subject} {whens} END"


def _if(test: str, value: object, otherwise: object = 0) -> str:
    return f"{value}" if test == "TRUE" else f"CASE WHEN {test} THEN {value} ELSE {otherwise} END"


def _eligible(given: ColumnName | bool) -> str:
    if isinstance(given, bool | np.bool_):
        return str(given).upper()
    flag = f"LOWER(TRIM(CAST(numbered.{_name(given)} AS VARCHAR)))"
    return f"{flag} IN ('1', '1.0', 'true', 'yes', 'y')"


def _arm_of_row(tree: Assignment) -> str:
    """The rule's arm, for the share of its eligible rows that the limits allow."""
    arms = []
    for number, leaf in enumerate(tree.leaves, 1):
        share = 1.0 if tree.reached is None else tree.reached[number - 1]
        if leaf.arm == 0 or share == 0:
            arms.append("0")
            continue
        arm, eligible = str(leaf.arm), _eligible(tree.eligible[leaf.arm - 1])
        if share < 1:
            counted = f"{_RULE} = {number} AND {eligible}".removesuffix(" AND TRUE")
            turn, step = f"SUM({_if(counted, 1)}) OVER (ROWS UNBOUNDED PRECEDING)", _number(share)
            arm = _if(f"FLOOR({turn} * {step}) > FLOOR(({turn} - 1) * {step})", arm)
        arms.append(_if(eligible, arm))
    return _case(_RULE, arms, 1)


def _arm_of_unit(tree: Assignment) -> str:
    """The arm with the largest total ``ecp`` in the row's unit; NULL if the unit is missing."""
    key, totals, whens = f"TRIM(CAST(numbered.{_name(tree.unit)} AS VARCHAR))", [], []
    for a, eligible in enumerate(tree.eligible):
        ecp = _case(_RULE, (_number(leaf.ecp[a]) for leaf in tree.leaves), 1)
        # One row that may not have an arm rules it out for its unit.
        total = f"SUM({_if(_eligible(eligible), ecp, '-1e30')}) OVER (PARTITION BY {key})"
        admitted = "TRUE"
        if tree.cutoffs is not None:
            single, last = f"CAST({total} AS REAL)", _number(tree.cutoffs[a].total)
            drawn = f"MD5({key}) < '{tree.cutoffs[a].ticket}'"
            admitted = f"{single} > {last} OR ({single} = {last} AND {drawn})"
        totals.append(total)
        whens.append(f"WHEN {total} THEN {_if(admitted, a + 1)}")
    best = f"CASE GREATEST(0, {', '.join(totals)}) WHEN 0 THEN 0 {' '.join(whens)} END"
    return f"CASE WHEN {key} <> '' THEN {best} END"


def _condition(bands: Bands, allowed: Bools, missing: Collection[str]) -> str:
    column = f"given.{_name(bands.covariate.name)}"
    if isinstance(bands, Ranges):
        return _in_range(bands, allowed, column, missing)
    return _among_labels(bands, allowed, column, missing)


def _in_range(bands: Ranges, allowed: Bools, column: str, missing: Collection[str]) -> str:
    value = f"NULLIF(CAST({column} AS DOUBLE PRECISION), 'NaN')"
    if bands.scale != "number":
        value = f"{_seconds(column, bands.scale == 'duration')} / 86400"
    for code in sorted(filter(PLAIN_NUMBER.fullmatch, missing)):
        value = f"NULLIF({value}, {_number(float(code))})"
    if not bands.covariate.gaps:
        value = f"COALESCE({value}, {_number(bands.covariate.median)})"
    if (ends := bands.ends(allowed, bands.edges)) is None:
        return f"{value} IS NULL"
    bounds = zip((">", "<="), ends, strict=True)
    tests = [f"{value} {sign} {_number(end)}" for sign, end in bounds if np.isfinite(end)]
    test = " AND ".join(tests) or f"{value} IS NOT NULL"
    return f"({test} OR {value} IS NULL)" if allowed[-1] and bands.covariate.gaps else test


def _seconds(column: str, duration: bool) -> str:
    """A time is cast to the type that it has, since any other cast uses the connection's zone."""
    span, zoned, plain = (
        f"EXTRACT(EPOCH FROM CAST({column} AS {kind}))"
        for kind in ("INTERVAL", "TIMESTAMP WITH TIME ZONE", "TIMESTAMP")
    )
    return span if duration else _if(f"CAST({column} AS VARCHAR) ~ '.*:.*[-+ZU].*'", zoned, plain)


def _among_labels(bands: Levels, allowed: Bools, column: str, missing: Collection[str]) -> str:
    """Lists the labels that go the other way from an unseen one, so no rare label is named."""
    keys, otherwise = bands.keys, allowed[bands.unnamed]
    keys |= dict.fromkeys(sorted(missing), keys.get("", bands.unnamed))
    listed = [
        spelling
        for key, band in keys.items()
        if allowed[band] != otherwise
        for spelling in _spellings(key, bands.spellings.get(key, []))
    ]
    if not listed:
        return "TRUE" if otherwise else "FALSE"
    value = f"LOWER(TRIM(COALESCE(CAST({column} AS VARCHAR), '')))"
    return f"{value} {'NOT IN' if otherwise else 'IN'} ({', '.join(listed)})"


def _spellings(key: str, seen: list[str]) -> list[str]:
    """How a label may be stored. Beyond ASCII, it is for the database to lower the case."""
    stored = [key, *(spelling.strip(" ") for spelling in seen)]
    if re.fullmatch(r"-?\d+", key):
        stored.append(f"{key}.0")
    lowered = [_text(t.lower()) if t.isascii() else f"LOWER({_text(t)})" for t in stored]
    return list(dict.fromkeys(lowered))


def _name(name: ColumnName) -> str:
    if not str(name) or "\0" in str(name):
        raise InputError(f"SQL has no way to write the name {literal(name)}. Rename it.")
    return '"' + str(name).replace('"', '""') + '"'


def _text(text: str) -> str:
    """Backslashes and control characters go by number, since databases read them differently."""
    parts = [
        f"CHR({ord(part)})" if odd % 2 else "'" + part.replace("'", "''") + "'"
        for odd, part in enumerate(_AWKWARD.split(text))
        if part
    ]
    return " || ".join(parts) or "''"


def _number(value: SupportsFloat) -> str:
    """With an exponent, so that it is read as the same double and not as a decimal."""
    written = repr(float(value) + 0.0)
    return written if "e" in written else written[:-2] if written[-2:] == ".0" else f"{written}e0"


def _labels(labels: list[Label]) -> list[str]:
    numbers = [_number(label) for label in labels if isinstance(label, int | float | np.number)]
    return numbers if len(numbers) == len(labels) else [_text(str(label)) for label in labels]
