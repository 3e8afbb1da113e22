"""What a trial is worth, or its power, against its size."""

from typing import Any

from causaldecide.campaign.plan import Sizing
from causaldecide.core.errors import check_choice
from causaldecide.reporting import style

_CHANCES = {"power": "To detect the effect", "chance_settled": "To settle the choice"}


def plot_plan(plan: Sizing, kind: str | None, ax: Any) -> Any:
    """See `Plan.plot`."""
    kinds = ["gain", "power"] if "gain" in plan.curve else ["power"]
    kind = check_choice("kind", kinds[0] if kind is None else kind, kinds)
    words, sizes = plan.words, plan.curve[plan.sized]
    with style.canvas(ax) as ax:
        if kind == "gain":
            # Far beyond its peak the gain only falls, which would flatten the peak.
            shown = plan.curve[sizes <= (5 * plan.size or sizes.max())]
            ax.plot(shown[plan.sized], shown["gain"], **style.series(0))
            style.zero_line(ax)
            unit = f" ({words.currency})" if words.money and words.currency else ""
            y = f"Expected gain in {words.measure}{unit}, against no trial", "number"
        else:
            for number, name in enumerate(plan.curve.columns.intersection(list(_CHANCES))):
                ax.plot(sizes, plan.curve[name], label=_CHANCES[name], **style.series(number))
            ax.set_ylim(0, 1.02)
            y = "Chance", "share"
        if plan.size:
            label = f"Advised: {plan.size:,}"
            ax.axvline(plan.size, color=style.GREY, linestyle=":", label=label)
        where = "kept back" if plan.sized == "control" else "in the trial"
        style.finish(ax, (f"{words.rows.capitalize()} {where}", "number"), y)
    return ax
