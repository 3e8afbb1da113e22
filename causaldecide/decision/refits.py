"""The columns by which a held-out table tells of other fits than each row's own."""

from causaldecide.data.family import Family

# The scheme of `cross_predict` that writes the shifts.
JACKKNIFE = "jackknife"
# The most fold models that it compares, since each costs a prediction and two columns.
MOST_COMPARED = 5


def shift_columns(family: Family, count: int = MOST_COMPARED) -> list[tuple[str, str]]:
    """For each fold model, the columns of its departure in the effect and in the treated mean.

    Over the models, their squares sum to the jackknife variance.
    """
    return [(f"ite_shift_{k + 1}", f"{family.treated}_shift_{k + 1}") for k in range(count)]


def final_columns(family: Family) -> tuple[str, str]:
    """Where an analysis keeps the same two estimates of its final model, which saw every row."""
    return "ite_final", f"{family.treated}_final"
