"""`Reproduction`: our figures beside the published ones."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from causaldecide.api.evaluation import Evaluation
from causaldecide.core.errors import check_count
from causaldecide.core.types import PathLike
from causaldecide.core.words import spell
from causaldecide.data.study import Study
from causaldecide.paper import design
from causaldecide.paper.design import KEYS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_METRICS = {2: "qini", 3: "ap", 4: "mp"}


@dataclass(frozen=True, repr=False)
class Reproduction:
    """Intervals are 95%, widened for the dependence between the paper's folds.

    Attributes
    ----------
    evaluations : dict
        By data set, scenario and method: ``"paper"``, or ``"dr"``, which adjusts for selection.
    """

    studies: dict[str, Study]
    evaluations: dict[tuple[str, str, str], Evaluation]

    def _gather(self, table: Callable[[Evaluation], pd.DataFrame]) -> pd.DataFrame:
        parts = {key: table(result) for key, result in self.evaluations.items()}
        lines = pd.concat(parts, names=["data", "scenario", "method", None])
        lines.attrs = {}
        return lines.reset_index([0, 1, 2]).reset_index(drop=True)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Every figure and its interval, with the ``published`` one."""
        return self._gather(Evaluation.summary).merge(design.published())

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The ECP ranker less the ITE ranker, in AP and MP.

        ``noise`` is our paired margin of error. ``beyond_noise`` says that such an interval
        around the ``published`` difference would exclude zero.
        """
        pairs = self._gather(Evaluation.compare)
        pairs["learner"] = pairs["first"].str.removesuffix(":ecp")
        same_learner = (pairs["second"] == pairs["learner"] + ":ite") & pairs["metric"].isin(
            ["ap", "mp"]
        )
        by_ranker = design.published().pivot(
            index=[*KEYS, "metric"], columns="ranker", values="published"
        )
        gaps = (by_ranker["ecp"] - by_ranker["ite"]).round(2).rename("published").reset_index()
        table = pairs[same_learner].merge(gaps)
        end = table["conf_low"].where(table["published"] > 0, table["conf_high"])
        table["noise"] = (table["estimate"] - end).abs()
        # The published rankings used the leaked columns, which make their differences noisier.
        leaky = table.loc[table["data"] == design.LEAKY, "noise"].to_numpy()
        table.loc[table["data"] == "Hillstrom", "noise"] = leaky
        table["beyond_noise"] = table["published"].abs() > table["noise"]
        first = [*KEYS, "method", "metric"]
        return table.set_index(first).drop(columns=["first", "second"]).reset_index()

    def table(self, number: int) -> pd.DataFrame:
        """The paper's Table 1 (data), 2 (Qini), 3 (AP) or 4 (MP, and its share), for reading."""
        if check_count("number", number, 1, 4) == 1:
            return self._data_table()
        lines = self.estimates.query("method == 'paper'").set_index([*KEYS, "ranker"])
        metric = lines[lines["metric"] == _METRICS[int(number)]]
        cells = pd.DataFrame(
            {"ours": _spelt(metric), "paper": metric["published"].map("{:g}".format)}
        )
        if number == 4:
            shares = lines[lines["metric"] == "mp_share"]
            cells["ours"] += shares["estimate"].map(" at {:.0%}".format)
            cells["paper"] += shares["published"].map(" at {:.0%}".format)
        columns = {
            f"{ranker.upper()}, {source}": cells[source].xs(ranker, level="ranker")
            for ranker in ("ite", "ecp")
            for source in cells
        }
        return pd.DataFrame(columns).reset_index()

    def ranker_table(self) -> pd.DataFrame:
        """`differences` in AP, for reading."""
        lines = self.differences.query("metric == 'ap'").set_index(KEYS)
        plain, adjusted = (lines[lines["method"] == method] for method in ("paper", "dr"))
        columns = {
            "paper": plain["published"],
            "beyond noise": plain["beyond_noise"].map({True: "yes", False: "no"}),
            "ours": _spelt(plain),
            "ours, adjusted": _spelt(adjusted),
        }
        return pd.DataFrame(columns).reset_index()

    def _data_table(self) -> pd.DataFrame:
        rows = {}
        for name, study in self.studies.items():
            (treated, control), rates = study.arms["rows"].iloc[:2], study.arms["rate"].to_numpy()
            margin = 1.96 * np.sqrt(rates[:2] * (1 - rates[:2]) @ [1 / treated, 1 / control])
            ours = [len(study), len(study.covariates), control, rates[1], treated, rates[0]]
            rows[name, "ours"] = [*ours, rates[0] - rates[1], margin]
            rows[name, "paper"] = [*design.PUBLISHED_DATA.loc[name], np.nan]
        table = pd.DataFrame(rows, [*design.PUBLISHED_DATA.columns, "plus_or_minus"]).T.round(3)
        counts = dict.fromkeys(("rows", "covariates", "control", "treated"), int)
        return table.astype(counts).reset_index(names=["data", "source"])

    def figure(self, number: int) -> Figure:
        """The paper's Figure 1 to 5, as a matplotlib figure."""
        from causaldecide.paper.figures import draw

        return draw(self.evaluations, check_count("number", number, 1, 5))

    def write(self, folder: PathLike) -> Path:
        """Write the tables as CSV files and the figures as PNG files. Returns the folder."""
        folder = Path(folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        tables = {f"table{number}": self.table(number) for number in range(1, 5)}
        tables |= {"rankers": self.ranker_table(), "estimates": self.estimates}
        for name, table in (tables | {"differences": self.differences}).items():
            table.to_csv(folder / f"{name}.csv", index=False)
        for number in range(1, 6):
            self.figure(number).savefig(folder / f"figure{number}.png", dpi=130)
        return folder

    def __repr__(self) -> str:
        titles = ["Table 1: data", "Table 2: Qini", "Table 3: AP", "Table 4: MP"]
        tables = {title: self.table(number) for number, title in enumerate(titles, 1)}
        tables["AP of the ECP ranker less that of the ITE ranker"] = self.ranker_table()
        return "\n\n".join(f"{k}\n{table.to_string(index=False)}" for k, table in tables.items())


def _spelt(rows: pd.DataFrame) -> pd.Series:
    return rows.apply(spell, axis=1)
