"""Numbers and dates as people write them: ``1,045.59``, ``$117.79``, ``9%``, ``31 Jan 2024``.

A column is written in one notation, so a notation is only accepted if every value fits it.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats

_CURRENCY = "[$€£¥₹]"
_DATE_FORMATS = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y",
    "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y",
)  # fmt: skip
_TIME = r"[ t](\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)$"


def number_readings(texts: Sequence[str]) -> dict[str, Floats]:
    """The numbers that lower-case ``texts`` stand for, under each decimal mark that fits them all.

    >>> number_readings(["$1,045.59", "$804"])
    {'.': array([1045.59,  804.  ])}
    >>> number_readings(["1.234", "804"])
    {'.': array([  1.234, 804.   ]), ',': array([1234.,  804.])}
    """
    text = pd.Series(texts, dtype="string[pyarrow]")
    percent = text.str.endswith("%")
    if percent.all():
        text = text.str.replace(" ?%$", "", regex=True)
    elif symbol := re.search(_CURRENCY, "".join(texts)):
        # Only the first currency is taken off, so that a column with two fits no notation.
        sign = re.escape(symbol[0])
        text = text.str.replace(rf"^([-+(]?){sign} ?| ?{sign}$", r"\1", regex=True)
        text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    readings = {}
    for mark, other in ((".", ","), (",", ".")):
        grouping = f"[{other} '\u2019]"
        whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+)"
        pattern = rf"[-+]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[-+]?[0-9]+)?"
        if text.str.fullmatch(pattern).all():
            plain = text.str.replace(grouping, "", regex=True).str.replace(mark, ".")
            readings[mark] = plain.to_numpy(np.float64) / (100 if percent.all() else 1)
    return readings


def date_readings(texts: Sequence[str]) -> dict[str, Any]:
    """The dates that lower-case ``texts`` stand for, under each format that fits them all.

    >>> list(date_readings(["01/02/2024"])), list(date_readings(["01/02/2024", "31/01/2024"]))
    (['%d/%m/%Y', '%m/%d/%Y'], ['%d/%m/%Y'])
    """
    if len(texts) == 0 or not all(re.search(r"\d{4}", text) for text in texts):
        return {}
    text = pd.Series(texts, dtype=object)
    clock = text.str.extract(_TIME, expand=False).fillna("0:00")
    time = pd.to_timedelta(clock.str.replace(r"^(\d+:\d+)$", r"\1:00", regex=True))
    day = text.str.replace(_TIME, "", regex=True)
    readings = {}
    for form in _DATE_FORMATS:
        try:
            dates = pd.to_datetime(day, format=form) + time
        except ValueError:
            continue
        readings[form] = dates.to_numpy("datetime64[us]")
    return readings


def agree(readings: dict[str, Any]) -> bool:
    """Whether there is a reading, and no other that differs from it."""
    found = list(readings.values())
    return bool(found) and all(np.array_equal(found[0], other) for other in found[1:])


def as_days(dates: Any) -> Floats:
    """Days since 1 January 1970, NaN where missing. Times with a zone are taken in UTC."""
    since = pd.to_datetime(pd.Series(dates), utc=True) - pd.Timestamp(0, tz="UTC")
    return (since / pd.Timedelta(days=1)).to_numpy(np.float64, na_value=np.nan)


def only_reading(texts: Sequence[str]) -> Floats | None:
    """The numbers, or dates as days, that lower-case ``texts`` stand for; None if in doubt.

    A decimal comma is never assumed: ``1,2`` may be a list, and ``1,200`` is either number.

    >>> only_reading(["9%", "12.5%"]), only_reading(["2 jan 1970"]), only_reading(["$1,200"])
    (array([0.09 , 0.125]), array([1.]), None)
    """
    if "." in (numbers := number_readings(texts)):
        return numbers["."] if agree(numbers) else None
    dates = date_readings(texts)
    return as_days(next(iter(dates.values()))) if agree(dates) else None
