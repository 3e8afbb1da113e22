"""A rule tree as one SELECT statement, in which every name and label is quoted."""

import re
from collections.abc import Collection, Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from causaldecide.core.arrays import Bools
from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import literal
from causaldecide.data.columns import PLAIN_NUMBER
from causaldecide.targeting.bands import Bands, Levels, Ranges
from causaldecide.targeting.leaves import Leaf

_AWKWARD = re.compile(r"([\\\x00-\x1f\x7f])")


def statement(
    bands: list[Bands],
    leaves: list[Leaf],
    labels: list[Any],
    table: Any,
    unit: Any,
    missing: Collection[str],
) -> str:
    """See `RuleTree.to_sql`."""
    used = [bands[j].covariate.name for j in sorted({j for leaf in leaves for j in leaf.allowed})]
    _check_distinct([*used, *([] if unit is None or unit in used else [unit])])
    whens = []
    for number, leaf in enumerate(leaves, 1):
        tests = [_condition(bands[j], own, missing) for j, own in leaf.allowed.items()]
        whens.append(("\n       AND ".join(tests) or "TRUE") + f"\n      THEN {number}")
    outputs = {"ecp": _by_rule(_number(leaf.worth) for leaf in leaves)}
    arm = _by_rule(leaf.arm for leaf in leaves) if unit is None else _arm_of_unit(leaves, unit)
    outputs["treat"] = f"{arm} > 0"
    if len(labels) > 2:
        names = " ".join(f"WHEN {a} THEN {own}" for a, own in enumerate(_labels(labels)))
        outputs["arm"] = f"CASE {arm} {names} END"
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


def _check_distinct(names: Sequence[Any]) -> None:
    lowered = [str(name).lower() for name in names]
    if alike := [name for name in names if lowered.count(str(name).lower()) > 1]:
        raise InputError(
            f"SQL cannot tell the columns {listing(alike)} apart. Rename one before the analysis.",
            column=alike[0],
        )


def _by_rule(values: Iterable[Any]) -> str:
    whens = " ".join(f"WHEN {number} THEN {value}" for number, value in enumerate(values, 1))
    return f'CASE numbered."rule" {whens} END'


def _arm_of_unit(leaves: list[Leaf], unit: Any) -> str:
    """The arm with the largest total ``ecp`` in the row's unit; NULL if the unit is missing."""
    if str(unit).lower() == "rule":
        raise InputError(
            f"The unit {unit!r} has the name of a column that the SQL adds. Rename it.", column=unit
        )
    key = f"TRIM(CAST(numbered.{_name(unit)} AS VARCHAR))"
    totals = [
        f"SUM({_by_rule(map(_number, own))}) OVER (PARTITION BY {key})"
        for own in np.array([leaf.ecp for leaf in leaves]).T
    ]
    whens = " ".join(f"WHEN {total} THEN {arm}" for arm, total in enumerate(["0", *totals]))
    return f"CASE WHEN {key} <> '' THEN CASE GREATEST(0, {', '.join(totals)}) {whens} END END"


def _condition(bands: Bands, allowed: Bools, missing: Collection[str]) -> str:
    column = f"given.{_name(bands.covariate.name)}"
    if isinstance(bands, Ranges):
        return _in_range(bands, allowed, column, missing)
    return _among_labels(bands, allowed, column, missing)


def _in_range(bands: Ranges, allowed: Bools, column: str, missing: Collection[str]) -> str:
    value = f"NULLIF(CAST({column} AS DOUBLE PRECISION), 'NaN')"
    if bands.dated:
        value = f"EXTRACT(EPOCH FROM CAST({column} AS TIMESTAMP)) / 86400"
    for code in sorted(filter(PLAIN_NUMBER.fullmatch, missing)):
        value = f"NULLIF({value}, {_number(float(code))})"
    if not bands.covariate.gaps:
        value = f"COALESCE({value}, {_number(bands.covariate.median)})"
    if (ends := bands.ends(allowed)) is None:
        return f"{value} IS NULL"
    bounds = zip((">", "<="), ends, strict=True)
    tests = [f"{value} {sign} {_number(end)}" for sign, end in bounds if np.isfinite(end)]
    test = " AND ".join(tests) or f"{value} IS NOT NULL"
    return f"({test} OR {value} IS NULL)" if allowed[-1] and bands.covariate.gaps else test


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
    stored = [key, *(own.strip(" ") for own in seen)]
    if re.fullmatch(r"-?\d+", key):
        stored.append(f"{key}.0")
    found = [_text(own.lower()) if own.isascii() else f"LOWER({_text(own)})" for own in stored]
    return list(dict.fromkeys(found))


def _name(name: Any) -> str:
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


def _number(value: float) -> str:
    """With an exponent, so that it is read as the same double and not as a decimal."""
    written = repr(float(value) + 0.0)
    return written if "e" in written else written[:-2] if written[-2:] == ".0" else f"{written}e0"


def _labels(labels: list[Any]) -> list[str]:
    numeric = all(isinstance(own, Real) for own in labels)
    return [_number(own) if numeric else _text(str(own)) for own in labels]
