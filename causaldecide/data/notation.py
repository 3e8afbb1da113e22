"""Numbers, dates and durations as text: ``$1,045.59``, ``9%``, ``31 Jan 2024``, ``3 days``.

pandas and pyarrow convert the text. This module only finds the notations that fit, because those
libraries pick one without a word: pandas reads ``01/02/2024`` as January. A column is written in
one notation, so a notation fits only if every value does. All text here is in lower case.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from causaldecide.core.arrays import Floats

type Texts = Sequence[str] | pd.Series
# The values under each notation that fits: a decimal mark, a format of dates, or "duration".
Readings = dict[str, pd.Series]

TEXT = pd.StringDtype("pyarrow")
PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_DATE_FORMATS = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y",
    "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y",
)  # fmt: skip
_MOMENT = (
    r"(?P<day>[^:]*?\d{4}[^:]*?)"
    r"(?:[ t](?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)"
    r" ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
)
# As pandas, Python, databases and ISO 8601 write them. 1:30 could be hours or minutes.
_CLOCK = r"\d+:\d\d:\d\d(\.\d+)?"
_DURATION = rf"-?\d+ days?(,? \+?{_CLOCK})?|-?{_CLOCK}|-?p(\d+d|(\d+d)?t(\d+[hm]|\d+(\.\d+)?s)+)"


def _all_match(text: pd.Series, pattern: str) -> bool:
    """Most columns fail in their first rows, which spares a pass over the rest."""
    return all(rows.str.fullmatch(f"(?:{pattern})").all() for rows in (text.iloc[:100], text))


def _floats(text: pd.Series) -> pd.Series:
    return pd.Series(np.asarray(pa.array(text).cast(pa.float64())), text.index)


def number_readings(texts: Texts) -> Readings:
    """The numbers that ``texts`` stand for, under each decimal mark that fits them all.

    >>> {mark: list(numbers) for mark, numbers in number_readings(["1.234", "804"]).items()}
    {'.': [1.234, 804.0], ',': [1234.0, 804.0]}
    """
    text, readings, divisor = pd.Series(texts, dtype=TEXT), {}, 1
    if _all_match(text, PLAIN_NUMBER.pattern):
        readings["."] = _floats(text)
        if not text.str.contains(".", regex=False).any():
            return readings | {",": readings["."]}
    elif _all_match(text, ".*%"):
        text, divisor = text.str.replace(" ?%$", "", regex=True), 100
    elif len(priced := text[text.str.contains("[$€£¥₹]")]):
        # Only the first currency is taken off, so that a column with two fits no notation.
        sign = re.escape(re.findall("[$€£¥₹]", priced.iloc[0])[0])
        text = text.str.replace(rf"^([-+(]?){sign} ?| ?{sign}$", r"\1", regex=True)
        text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    for mark, other in ((".", ","), (",", ".")):
        grouping = f"[{other} '\u2019]"
        whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+)"
        pattern = rf"[-+]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[-+]?[0-9]+)?"
        if mark not in readings and _all_match(text, pattern):
            plain = text.str.replace(grouping, "", regex=True).str.replace(mark, ".")
            readings[mark] = _floats(plain) / divisor
    return readings


def date_readings(texts: Texts) -> Readings:
    """The dates that ``texts`` stand for, under each format that fits them all.

    Times with a zone are given in UTC. Either all have a zone or none.

    >>> list(date_readings(["01/02/2024"])), list(date_readings(["01/02/2024", "31/01/2024"]))
    (['%d/%m/%Y', '%m/%d/%Y'], ['%d/%m/%Y'])
    """
    text, readings = pd.Series(texts, dtype=TEXT), {}
    if text.empty or not _all_match(text, _MOMENT):
        return {}
    rows, distinct = pd.factorize(text)
    fields = compute.extract_regex(pa.array(distinct), f"^{_MOMENT}$").flatten()
    day, clock, zone = (pd.Series(pd.arrays.ArrowStringArray(part)) for part in fields)
    if (zoned := zone != "").any() and not zoned.all():
        return {}
    for form in _DATE_FORMATS:
        with suppress(ValueError):
            dates = pd.to_datetime(day, format=form, utc=bool(zoned.any()))
            moments = "1970-01-01 " + clock.replace("", "0:00") + zone.str.upper()
            dates += _since_1970(pd.to_datetime(moments, format="mixed", utc=True))
            readings[form] = dates.dt.as_unit("us").take(rows).set_axis(text.index)
    return readings


def duration_readings(texts: Texts) -> Readings:
    """The durations that ``texts`` stand for, if they all do.

    >>> as_days(duration_readings(["3 days", "-1 days +18:00:00", "36:00:00"])["duration"])
    array([ 3.  , -0.25,  1.5 ])
    """
    text = pd.Series(texts, dtype=TEXT)
    if not text.empty and _all_match(text, _DURATION):
        with suppress(ValueError, OverflowError):
            spelt = text.str.upper() if "p" in text.iloc[0] else text.str.replace(", ", " +")
            return {"duration": pd.to_timedelta(spelt)}
    return {}


def any_readings(texts: Texts) -> Readings:
    return number_readings(texts) or date_readings(texts) or duration_readings(texts)


def agree(readings: Readings) -> bool:
    """Whether there is a reading, and no other that differs from it."""
    columns = list(readings.values())
    return bool(columns) and all(columns[0].equals(other) for other in columns[1:])


def _since_1970(dates: pd.Series) -> pd.Series:
    return pd.to_datetime(dates, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")


def as_days(times: pd.Series) -> Floats:
    """Durations in days, or dates in days since 1970 in UTC. NaN where missing."""
    spans = times if times.dtype.kind == "m" else _since_1970(times)
    # One unit for all, so that the rounding does not depend on how a column is stored.
    return spans.to_numpy("m8[us]", na_value=np.timedelta64("NaT", "us")) / np.timedelta64(1, "D")


def only_reading(texts: Texts) -> Floats | None:
    """The numbers, or dates or durations as days, that ``texts`` stand for; None if in doubt.

    A decimal comma is never assumed: ``1,2`` may be a list, and ``1,200`` is either number.

    >>> only_reading(["9%", "12.5%"]), only_reading(["2 jan 1970"]), only_reading(["$1,200"])
    (array([0.09 , 0.125]), array([1.]), None)
    """
    readings = any_readings(texts)
    if not agree(readings) or list(readings) == [","]:
        return None
    values = next(iter(readings.values()))
    return values.to_numpy() if values.dtype.kind == "f" else as_days(values)
