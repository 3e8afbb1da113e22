"""A list's totals: as `decide` prints them, and as the JSON file that `measure` reads."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from causaldecide.api.model import Model
from causaldecide.core.errors import InputError
from causaldecide.core.files import check_source, replacing
from causaldecide.core.words import Words, spell
from causaldecide.data.coding import by_arm
from causaldecide.decision.costs import CostBenefit, Costs


def costs_in_force(costs: Costs) -> str:
    if not isinstance(costs, Mapping):
        return f"Costs:\n{costs.to_frame().to_string()}"
    return "\n".join(f"Costs of {a!r}:\n{costs[a].to_frame().to_string()}" for a in costs)


def lines(model: Model, attrs: dict[str, Any], count: int, advised: bool) -> Iterator[str]:
    """``advised`` says that the action is the analysis's."""
    words, totals = model.words, attrs["allocation"]
    if attrs["drift"]:
        moved = pd.DataFrame(attrs["drift"])[["column", "change", "study", "file"]]
        yield f"What differs from the study:\n{moved.to_string(index=False)}\n"
    if advised and attrs["action"] != "target":
        everyone = words.for_arm(model.arm, model.learner.labels_[1:]).everyone()
        advice = words.nobody if attrs["action"] == "treat_none" else everyone
        yield f"The analysis advised {advice}. For the targeting rule's list, pass --action target."
    yield f"Treat {totals['treated']:,} of {words.count(count)}."
    yield from (f"  {arm}: {number:,}" for arm, number in totals.get("by_arm", {}).items())
    if words.money:
        yield f"Expected spend: {words.amount(totals['expected_spend'], 2)}"
    if "profit" not in attrs:
        yield f"There is no forecast. {attrs['no_forecast']}"
    elif totals["treated"]:
        yield from _forecast(words, attrs)


def _forecast(words: Words, attrs: dict[str, Any]) -> Iterator[str]:
    yield f"Expected {words.measure}, against {words.nobody}: {words.interval(attrs['profit'])}"
    if words.money or words.net:
        yield f"Expected {words.change}: {spell(words.as_change(attrs['extra_outcomes']))}"


@dataclass(frozen=True)
class Totals:
    """``attrs`` are those of the decisions, and ``words`` are arguments of `measure`."""

    attrs: dict[str, Any] = field(default_factory=dict)
    costs: dict[str, CostBenefit] | None = None
    words: dict[str, Any] = field(default_factory=dict)


def beside(decisions: Path) -> Path:
    return decisions.with_name(f"{decisions.name}.json")


def write(path: Path, model: Model, attrs: dict[str, Any]) -> None:
    arms, words = model.learner.labels_[1:], model.words
    tables = by_arm(model.costs, arms, "costs")
    content = attrs | {
        "costs": {arm: asdict(table) for arm, table in zip(arms, tables, strict=True)},
        "words": {
            "row_name": [words.row, words.rows],
            "outcome_name": words.outcome,
            "currency": words.currency or None,
        },
    }
    with replacing(path) as stream:
        stream.write(json.dumps(_plain(content), indent=2, ensure_ascii=False).encode())


def _plain(value: object) -> object:
    """JSON has only text as keys, and no NaN."""
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def read(path: Path) -> Totals:
    source = check_source(path)
    try:
        attrs = json.loads(source.read_bytes())
        costs = {
            arm: CostBenefit(**{name: _entry(stored) for name, stored in table.items()})
            for arm, table in attrs.pop("costs").items()
        }
        words = {name: attrs["words"][name] for name in ("row_name", "outcome_name", "currency")}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{str(path)!r} is not a file of totals from decide.") from error
    return Totals(attrs, costs, words)


def _entry(stored: Any) -> Any:
    return tuple(stored) if isinstance(stored, list) else stored
