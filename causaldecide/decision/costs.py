"""`CostBenefit`: what each outcome is worth under each treatment."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.display import notebook_html
from causaldecide.core.errors import InputError, check_number, listing
from causaldecide.data.columns import read_complete_numbers
from causaldecide.data.frames import as_frame, column
from causaldecide.decision import boundary
from causaldecide.decision.values import RowValues

Entry = float | str | tuple[float | str, ...]


@dataclass(frozen=True, kw_only=True, repr=False)
class CostBenefit:
    """Benefits ``b`` and costs ``c``. The first digit is the outcome, the second the treatment.

    Each entry is a number, the name of a column of per-row values known before treatment, or a
    tuple of those, which are added. Costs are written as positive amounts.

    Examples
    --------
    >>> costs = CostBenefit(b11=120, b10=100, c11=10, c01=10)
    >>> costs.gamma, costs.delta
    (0.1, -0.2)
    >>> round(costs.ecp(ite=0.1, p11=0.5), 6)
    10.0
    """

    b11: Entry = 0
    b10: Entry = 0
    b01: Entry = 0
    b00: Entry = 0
    c11: Entry = 0
    c10: Entry = 0
    c01: Entry = 0
    c00: Entry = 0

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, _tidy(field.name, getattr(self, field.name)))
        if not any(asdict(self).values()):
            raise InputError(
                "All benefits and costs are zero, so no decision is better than another. "
                "To count positive outcomes alone, use CostBenefit(b11=1, b10=1)."
            )

    @classmethod
    def campaign(cls, *, value: Entry, contact: Entry = 0, incentive: Entry = 0) -> "CostBenefit":
        """Outcome 1 is worth ``value``. Every treated row costs ``contact``, and a treated row
        with outcome 1 costs ``incentive`` as well."""
        contact, incentive = _tidy("contact", contact), _tidy("incentive", incentive)
        value = _tidy("value", value)
        return cls(b11=value, b10=value, c11=(*_terms(contact), *_terms(incentive)), c01=contact)

    @classmethod
    def prevention(cls, *, loss: Entry, contact: Entry = 0) -> "CostBenefit":
        """Outcome 1 is the bad event, and avoiding it saves ``loss``."""
        loss, contact = _tidy("loss", loss), _tidy("contact", contact)
        return cls(b01=loss, b00=loss, c11=contact, c01=contact)

    def replace(self, **entries: Entry) -> "CostBenefit":
        """A copy with some entries changed.

        ``contact`` moves ``c11`` and ``c01`` together, and ``value`` sets ``b11`` and ``b10``.
        """
        if "value" in entries:
            entries = dict.fromkeys(("b11", "b10"), entries.pop("value")) | entries
        if "contact" in entries:
            incentive = list(_terms(self.c11))
            for term in _terms(self.c01):
                if not isinstance(term, str):
                    incentive.append(-term)
                elif term in incentive:
                    incentive.remove(term)
            contact = entries.pop("contact")
            entries = {"c01": contact, "c11": (*_terms(contact), *incentive)} | entries
        names = [field.name for field in fields(self)]
        if unknown := [name for name in entries if name not in names]:
            raise InputError(
                f"{listing(unknown)} is not one of {listing([*names, 'contact', 'value'], 10)}."
            )
        return replace(self, **entries)

    @property
    def columns(self) -> list[str]:
        """The columns that per-row entries name."""
        terms = [term for entry in asdict(self).values() for term in _terms(entry)]
        return list(dict.fromkeys(term for term in terms if isinstance(term, str)))

    def values(self, data: Any = None, missing: frozenset[str] = frozenset()) -> RowValues:
        """The entries as numbers, reading per-row ones from ``data``."""
        if self.columns and data is None:
            raise InputError(
                f"These costs vary by row (columns {listing(self.columns)}), so this needs the "
                "rows: pass data=, a frame with those columns."
            )
        read = {
            name: read_complete_numbers(column(as_frame(data), name, "cost"), "cost", missing)
            for name in self.columns
        }
        found: dict[str, Any] = {
            name: sum(read[term] if isinstance(term, str) else term for term in _terms(entry))
            for name, entry in asdict(self).items()
        }
        for name in ("c11", "c01", "c10", "c00"):
            if negative := np.count_nonzero(found[name] < 0):
                raise InputError(
                    f"Costs are positive amounts, but {name} ({_spell(getattr(self, name))}) is "
                    f"negative in {negative:,} rows. Drop the minus sign, or enter a benefit."
                )
        return RowValues(**found)

    def ecp(self, ite: Any, p11: Any, data: Any = None) -> Any:
        """Expected causal profit, in money (Eq. 18)."""
        return self.values(data).ecp(ite, p11)

    def distance(self, ite: Any, p11: Any, data: Any = None) -> Any:
        """Signed distance to the boundary (Eq. 32), positive on the side that is treated."""
        return boundary.distance(self.values(data), ite, p11)

    def boundary(self, p11: Any, data: Any = None) -> Any:
        """The ``ite`` at which treating breaks even (Eq. 22); NaN if the boundary is vertical."""
        gamma, delta = boundary.line(self.values(data))
        return gamma + delta * np.asarray(p11)

    def treatment_set(self) -> Any:
        """Corners ``(p11, ite)`` of the part of the feasible set that is treated."""
        return boundary.treatment_set(self.values())

    @property
    def gamma(self) -> float:
        """The boundary's intercept; NaN if the outcome has no value among the untreated."""
        return float(boundary.line(self.values())[0])

    @property
    def delta(self) -> float:
        """The boundary's slope; NaN where `gamma` is."""
        return float(boundary.line(self.values())[1])

    @property
    def threshold(self) -> float:
        """The ordinary cost-sensitive threshold on P11 (Eq. 5): the boundary at ``ite = 0``."""
        return boundary.threshold(self.values())

    @property
    def profitability_condition(self) -> bool:
        """Whether any row at all could be worth treating (Theorem 2)."""
        return boundary.profitable(self.values())

    @property
    def bonus_condition(self) -> bool:
        """Whether a row with a negative ``ite`` could be worth treating (Theorem 3)."""
        return boundary.bonus(self.values())

    def to_frame(self) -> pd.DataFrame:
        """The labelled 2x2 table."""
        cells = [[self._cell(f"{y}{w}") for w in (1, 0)] for y in (1, 0)]
        return pd.DataFrame(cells, ["outcome 1", "outcome 0"], ["treated", "not treated"])

    def _cell(self, digits: str) -> str:
        return ", ".join(
            f"{word} {_spell(getattr(self, word[0] + digits))}" for word in ("benefit", "cost")
        )

    def _repr_html_(self) -> str:
        return notebook_html(self)

    def __repr__(self) -> str:
        return f"CostBenefit\n{self.to_frame().to_string()}"


def _terms(entry: Any) -> tuple[Any, ...]:
    return entry if isinstance(entry, tuple) else (entry,)


def _spell(entry: Entry) -> str:
    return " + ".join(t if isinstance(t, str) else f"{t:,.10g}" for t in _terms(entry))


def _tidy(name: str, entry: Any) -> Entry:
    if not isinstance(entry, tuple) and np.ndim(entry) > 0:
        raise InputError(
            f"{name} must be a number or a column name; found {type(entry).__name__}. "
            "Put per-row values in a column of the data, and give its name."
        )
    names = [term for term in _terms(entry) if isinstance(term, str)]
    amount = sum((check_number(name, t) for t in _terms(entry) if not isinstance(t, str)), 0.0)
    if names:
        terms: tuple[float | str, ...] = (*names, amount) if amount else tuple(names)
        return terms if len(terms) > 1 else terms[0]
    if amount < 0 and not name.startswith(("b", "value")):
        raise InputError(f"{name} is a positive amount; found {amount:g}. Drop the minus sign.")
    return amount


def check_costs(costs: Any) -> CostBenefit:
    if not isinstance(costs, CostBenefit):
        raise InputError(
            f"costs must be a CostBenefit; found {type(costs).__name__}. "
            "For example: CostBenefit.campaign(value=100, contact=2)."
        )
    return costs
