"""Costs from options: given in full to `analyze`, or as changes to a model's."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from causaldecide.cli.values import ByArm, given
from causaldecide.core.errors import InputError, listing
from causaldecide.core.types import Label
from causaldecide.data.coding import by_arm
from causaldecide.decision.costs import CostBenefit, Costs

_SPELLINGS = (CostBenefit, CostBenefit.campaign, CostBenefit.prevention, CostBenefit.outcomes)


class CostOptions:
    """The options about costs that a command was given."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.want = options.get("want")
        self.given = {
            name: ByArm(name, texts) for name, texts in options.items() if name != "want" and texts
        }

    def __bool__(self) -> bool:
        return bool(self.given or self.want)

    @property
    def columns(self) -> list[str]:
        return [name for option in self.given.values() for name in option.columns]

    @property
    def arms(self) -> list[str]:
        return [arm for option in self.given.values() for arm in option.arms]

    def costs(self, labels: Sequence[Label], old: Costs | None = None) -> Any:
        """For the treated arms in ``labels``. What is not given stays as in ``old``, if any."""
        if not self:
            return old
        olds = by_arm(old, labels, "costs")
        values = {name: option.per_arm(labels) for name, option in self.given.items()}
        tables = {}
        for i, (arm, before) in enumerate(zip(labels, olds, strict=True)):
            entries = given(**{name: values[name][i] for name in values})
            if before is not None and self._same_kind(before):
                tables[arm] = _changed(before, entries)
            elif absent := sorted(values.keys() - entries.keys()):
                raise InputError(
                    f"--{absent[0]} has no value for the arm {arm!r}. Give each of "
                    f"{listing(labels, 20)} one, if only 0, or add a bare value for the rest."
                )
            else:
                tables[arm] = _in_full(entries | ({"want": self.want} if self.want else {}))
        return tables if len(set(tables.values())) > 1 else tables[labels[0]]

    def _same_kind(self, old: CostBenefit) -> bool:
        """Money and counts of outcomes share no entries."""
        if old.want is None:
            return self.want is None and "threshold" not in self.given
        return self.want in (None, old.want) and self.given.keys() <= {"threshold"}


def _in_full(entries: dict[str, Any]) -> CostBenefit:
    for spelling in _SPELLINGS:
        parameters = inspect.signature(spelling).parameters
        needed = {name for name, p in parameters.items() if p.default is p.empty}
        counts_outcomes = "threshold" in parameters
        if needed <= entries.keys() <= parameters.keys() and ("want" in entries) == counts_outcomes:
            return spelling(**entries)
    raise InputError(
        "Give the costs in one of four ways: --value with --contact and --incentive; --loss with "
        "--contact; --want with --threshold; or --b11, --b10, --c11 and so on. "
        f"Found {' '.join(f'--{name}' for name in entries)}."
    )


def _changed(old: CostBenefit, entries: dict[str, Any]) -> CostBenefit:
    if {"value", "loss"} <= entries.keys():
        raise InputError("Give --value if outcome 1 is good, or --loss if it is bad; not both.")
    changes: dict[str, Any] = {}
    for name, entry in entries.items():
        if name in ("value", "loss"):
            if_one, if_zero = (entry, 0) if name == "value" else (0, entry)
            changes |= {"b11": if_one, "b10": if_one, "b01": if_zero, "b00": if_zero}
        elif name != "incentive":
            changes["contact" if name == "threshold" else name] = entry
    new = old.replace(**changes)
    if "incentive" not in entries:
        return new
    paid = CostBenefit.campaign(value=1, contact=new.c01, incentive=entries["incentive"])
    return new.replace(c11=paid.c11)
