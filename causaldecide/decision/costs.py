"""`CostBenefit`: what each outcome is worth under each treatment."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats
from causaldecide.core.display import display
from causaldecide.core.errors import InputError, check_choice, check_number, listing
from causaldecide.core.spelling import argument, call, kind_of
from causaldecide.core.types import Frame, Label
from causaldecide.data.coding import by_arm
from causaldecide.data.columns import read_complete_numbers
from causaldecide.data.frames import as_frame, column
from causaldecide.decision import boundary
from causaldecide.decision.payoff import Line, Payoff, Plane
from causaldecide.inference.cumulants import Values

Entry = float | str | tuple[float | str, ...]
ENTRIES = ("b11", "b10", "b01", "b00", "c11", "c10", "c01", "c00")


@dataclass(frozen=True, kw_only=True, repr=False)
class CostBenefit:
    """Benefits ``b`` and costs ``c``. The first digit is the outcome, the second the treatment.

    Each entry is a number, the name of a column of per-row values known before treatment, or a
    tuple of those, which are added. Costs are written as positive amounts.

    For an amount the table is read linearly: ``b01`` is the benefit of a treated row whose outcome
    is 0, and ``b11 - b01`` that of each unit. So ``campaign(value=0.4)`` is a margin of 40%.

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
    want: str | None = None

    def __post_init__(self) -> None:
        for name, entry in self.entries.items():
            object.__setattr__(self, name, _tidy(name, entry))
        if self.want is not None:
            check_choice("want", self.want, ("more", "fewer"))
        if not any(self.entries.values()):
            raise InputError(
                "All benefits and costs are zero, so no decision is better than another. "
                f"To count outcomes alone, use {call('CostBenefit.outcomes', want='more')}."
            )

    @classmethod
    def campaign(cls, *, value: Entry, contact: Entry = 0, incentive: Entry = 0) -> CostBenefit:
        """Outcome 1 is worth ``value``. Every treated row costs ``contact``, and a treated row
        with outcome 1 costs ``incentive`` as well."""
        contact, incentive = _tidy("contact", contact), _tidy("incentive", incentive)
        value = _tidy("value", value)
        return cls(b11=value, b10=value, c11=(*_terms(contact), *_terms(incentive)), c01=contact)

    @classmethod
    def prevention(cls, *, loss: Entry, contact: Entry = 0) -> CostBenefit:
        """Outcome 1 is the bad event, and avoiding it saves ``loss``."""
        loss, contact = _tidy("loss", loss), _tidy("contact", contact)
        return cls(b01=loss, b00=loss, c11=contact, c01=contact)

    @classmethod
    def outcomes(cls, want: str = "more", threshold: Entry = 0) -> CostBenefit:
        """Count outcomes and not money, where ``"more"`` or ``"fewer"`` of them are wanted.

        ``threshold`` is the least effect worth treating for: 1 over the largest acceptable number
        needed to treat. Profit is then outcomes gained, or prevented, beyond the threshold.

        Examples
        --------
        >>> round(CostBenefit.outcomes("fewer", threshold=0.02).ecp(ite=-0.05, p11=0.2), 6)
        0.03
        """
        threshold = _tidy("threshold", threshold)
        if check_choice("want", want, ("more", "fewer")) == "more":
            return cls(b11=1, b10=1, c11=threshold, c01=threshold, want=want)
        return cls(b01=1, b00=1, c11=threshold, c01=threshold, want=want)

    @property
    def entries(self) -> dict[str, Entry]:
        return {name: getattr(self, name) for name in ENTRIES}

    def replace(self, **entries: Entry) -> CostBenefit:
        """A copy with some entries changed. ``value`` sets ``b11`` and ``b10``.

        ``contact`` is what a treated row costs whatever its outcome, the lesser of ``c11`` and
        ``c01``. Changing it moves both.

        Examples
        --------
        >>> CostBenefit(b00=200, b01=200, c11=1, c01=11).replace(contact=20).c01
        30.0
        """
        if "value" in entries:
            entries = dict.fromkeys(("b11", "b10"), entries.pop("value")) | entries
        if "contact" in entries:
            contact = _terms(_tidy("contact", entries.pop("contact")))
            entries = {k: (*contact, *rest) for k, rest in self._beyond_contact().items()} | entries
        if unknown := [name for name in entries if name not in ENTRIES]:
            raise InputError(
                f"{listing(unknown)} is not one of {listing([*ENTRIES, 'contact', 'value'], 10)}."
            )
        return CostBenefit(**self.entries | entries, want=self.want)

    def _beyond_contact(self) -> dict[str, list[float | str]]:
        """The terms of ``c11`` and ``c01`` that remain when the cost of contact is taken out."""
        terms = {name: _terms(getattr(self, name)) for name in ("c11", "c01")}
        named = {k: Counter(t for t in cell if isinstance(t, str)) for k, cell in terms.items()}
        amount = {k: sum(t for t in cell if not isinstance(t, str)) for k, cell in terms.items()}
        shared, least = named["c11"] & named["c01"], min(amount.values())
        rest = {k: [*(named[k] - shared).elements(), amount[k] - least] for k in terms}
        if all(map(any, rest.values())):
            raise InputError(
                f"The cost of contact is the lesser of c11 ({_spell(self.c11)}) and c01 "
                f"({_spell(self.c01)}), and which that is may differ by row. Change c11 and c01.",
                argument="contact",
            )
        return rest

    @property
    def columns(self) -> list[str]:
        """The columns that per-row entries name."""
        terms = [term for entry in self.entries.values() for term in _terms(entry)]
        return list(dict.fromkeys(term for term in terms if isinstance(term, str)))

    def plane(self, data: Frame | None = None) -> Plane:
        """Profit as a plane over ``ite`` and ``p11``, reading per-row entries from ``data``."""
        parts = astuple(compile_payoff(self, None, data).plane)
        return Plane(*(part.item() if part.size == 1 else part.ravel() for part in parts))

    def ecp(self, ite: Values, p11: Values, data: Frame | None = None) -> Values:
        """Expected causal profit, in money (Eq. 18)."""
        return self.plane(data).ecp(ite, p11)

    def distance(self, ite: Values, p11: Values, data: Frame | None = None) -> Values:
        """Signed distance to the boundary (Eq. 32), positive on the side that is treated."""
        # Taking the sign from the profit also covers D < 0 and D = 0.
        plane = self.plane(data)
        steepness = np.hypot(plane.stake, plane.slope)
        return plane.ecp(ite, p11) / np.where(steepness == 0, np.nan, steepness)

    def boundary(self, p11: Values, data: Frame | None = None) -> Floats:
        """The ``ite`` at which treating breaks even (Eq. 22); NaN if the boundary is vertical."""
        gamma, delta = boundary.line(self.plane(data))
        return gamma + delta * np.asarray(p11, np.float64)

    def treatment_set(self) -> Floats:
        """Corners ``(p11, ite)`` of the part of the feasible set that is treated."""
        return boundary.treatment_set(self.plane())

    @property
    def gamma(self) -> float:
        """The boundary's intercept; NaN if the outcome has no value among the untreated."""
        return float(boundary.line(self.plane())[0])

    @property
    def delta(self) -> float:
        """The boundary's slope; NaN where `gamma` is."""
        return float(boundary.line(self.plane())[1])

    @property
    def threshold(self) -> float:
        """The ordinary cost-sensitive threshold on P11 (Eq. 5): the boundary at ``ite = 0``."""
        return boundary.threshold(self.plane())

    @property
    def profitability_condition(self) -> bool:
        """Whether any row at all could be worth treating (Theorem 2)."""
        return bool(boundary.corner_profits(self.plane()).max() > 0)

    @property
    def bonus_condition(self) -> bool:
        """Whether a row with a negative ``ite`` could be worth treating (Theorem 3)."""
        unhelped = boundary.FEASIBLE_SET[:, 1] <= 0
        return bool(boundary.corner_profits(self.plane())[unhelped].max() > 0)

    def to_frame(self) -> pd.DataFrame:
        """The labelled 2x2 table."""
        cells = [[self._cell(f"{y}{w}") for w in (1, 0)] for y in (1, 0)]
        return pd.DataFrame(cells, ["outcome 1", "outcome 0"], ["treated", "not treated"])

    def _cell(self, digits: str) -> str:
        return ", ".join(
            f"{word} {_spell(getattr(self, word[0] + digits))}" for word in ("benefit", "cost")
        )

    def _repr_html_(self) -> str:
        return display("Benefits and costs", self.to_frame(), self._break_even())

    def _break_even(self) -> str | None:
        if self.columns or np.isnan(self.gamma):
            return None
        sign = "-" if self.delta < 0 else "+"
        line = f"ite = {self.gamma:z.4g} {sign} {abs(self.delta):.4g} * p11"
        hopeless = "" if self.profitability_condition else " No row could be worth treating."
        return f"For a binary outcome, treating breaks even where {line}.{hopeless}"

    def __repr__(self) -> str:
        return f"CostBenefit\n{self.to_frame().to_string()}"


def _terms(entry: Entry) -> tuple[float | str, ...]:
    return entry if isinstance(entry, tuple) else (entry,)


def _spell(entry: Entry) -> str:
    return " + ".join(t if isinstance(t, str) else f"{t:,.10g}" for t in _terms(entry))


def _tidy(name: str, entry: Entry) -> Entry:
    if not isinstance(entry, tuple) and np.ndim(entry) > 0:
        raise InputError(
            f"{name} must be a number or a column name; found {kind_of(entry)}. "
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


# The keys are the arms' labels. A checker would refuse a dict of str for a Mapping of `Label`.
Costs = CostBenefit | Mapping[Any, CostBenefit]


def each_of(costs: Costs) -> list[CostBenefit]:
    return list(costs.values()) if isinstance(costs, Mapping) else [costs]


def check_costs(costs: Any) -> Costs:
    """One `CostBenefit` for all arms, or a dict of them by arm whose untreated cells agree."""
    tables = each_of(costs)
    if wrong := [table for table in tables or [costs] if not isinstance(table, CostBenefit)]:
        example = call("CostBenefit.campaign", value=100, contact=2)
        raise InputError(
            f"costs must be a {call('CostBenefit')}, or one for each arm; found "
            f"{kind_of(wrong[0])}. For example: {example}.",
            argument="costs",
        )
    for name in ("b10", "b00", "c10", "c00", "want"):
        if len(values := {getattr(table, name) for table in tables}) > 1:
            raise InputError(
                f"The arms share one control, so their costs must agree on {name}; found "
                f"{listing(sorted(values, key=str))}. Put what only one arm earns or gives away in "
                "its b11, c11 or incentive.",
                argument="costs",
            )
    return costs


def cost_columns(costs: Costs) -> list[str]:
    return list(dict.fromkeys(name for table in each_of(costs) for name in table.columns))


def replace_costs(costs: Costs, **entries: Entry) -> Costs:
    """`CostBenefit.replace` for every arm."""
    if isinstance(costs, Mapping):
        return {arm: table.replace(**entries) for arm, table in costs.items()}
    return costs.replace(**entries)


def compile_payoff(
    costs: Costs,
    labels: Sequence[Label] | None,
    data: Frame | None = None,
    missing: frozenset[str] = frozenset(),
) -> Payoff:
    """The costs as numbers, for the treated arms in ``labels`` (None for a single, unnamed one)."""
    tables = by_arm(costs, labels or [None], "costs")
    names = cost_columns(dict(enumerate(tables)))
    if names and data is None:
        raise InputError(
            f"These costs vary by row (columns {listing(names)}), so this needs the rows: pass "
            f"{argument('data')}, a frame with those columns.",
            argument="data",
        )
    read = {
        n: read_complete_numbers(column(as_frame(data), n, "cost"), "cost", missing) for n in names
    }

    def number(table: CostBenefit, name: str) -> Values:
        entry = getattr(table, name)
        amount = sum(read[term] if isinstance(term, str) else term for term in _terms(entry))
        if name[0] == "c" and (negative := np.count_nonzero(amount < 0)):
            raise InputError(
                f"Costs are positive amounts, but {name} ({_spell(entry)}) is negative in "
                f"{negative:,} rows. Drop the minus sign, or enter a benefit."
            )
        return amount

    def line(letter: str) -> Line:
        arms = [(tables[0], 0), *((table, 1) for table in tables)]
        zero, one = ([number(table, f"{letter}{y}{w}") for table, w in arms] for y in (0, 1))
        return Line.by_arm(zero, [b - a for a, b in zip(zero, one, strict=True)])

    return Payoff(line("b"), line("c"))
