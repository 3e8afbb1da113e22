"""Where benchmarks keep their output, and how they print it."""

from pathlib import Path

import pandas as pd

OUTPUT = Path(__file__).parent / "output"


def markdown(table: pd.DataFrame, number: str = "{:.3g}") -> str:
    """The table with its index as the first columns."""
    flat = table.reset_index()
    cells = flat.map(
        lambda v: "" if pd.isna(v) else number.format(v) if isinstance(v, float) else v
    )
    lines = [flat.columns, ["---"] * flat.shape[1], *cells.to_numpy()]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
