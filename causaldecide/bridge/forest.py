"""A fitted grf forest, held from Python."""

from functools import partial
from typing import Any

import numpy as np

from causaldecide.bridge.calls import RObject, backend, call
from causaldecide.core import parallel
from causaldecide.core.arrays import Floats, Ints, batches

# grf keeps a leaf number for every row and tree while it predicts: 8 bytes each.
_CELLS_PER_BATCH = 40_000_000
# A fit that draws more rows than this, over all trees, is cut into shards to show progress.
_DRAWS_PER_SHARD = 5_000_000

# By grf's names: numbers, flags, text and arrays.
GrfArguments = dict[str, Any]


class Forest:
    """A grf forest. It pickles as R's serialised bytes, and returns to R on first use."""

    def __init__(self, held: RObject, trees: int, serialized: bytes | None = None) -> None:
        self._held, self.trees, self._serialized = held, trees, serialized

    @classmethod
    def fit(cls, kind: str, features: list[str], shard: bool = False, **arguments: Any) -> Forest:
        """Call ``grf::<kind>``. Arguments have grf's names, with underscores for dots.

        With ``shard``, trees are grown in several jobs and merged. grf seeds each group of trees
        with ``seed + index``, so shards with staggered seeds make the very same forest.
        """
        options = {k.replace("_", "."): v for k, v in arguments.items() if v is not None}
        trees, group = int(options.get("num.trees", 2000)), int(options.get("ci.group.size", 2))
        draws = trees * len(options["X"]) * options.get("sample.fraction", 0.5)
        # grf's rounding, which for groups of three or more is not always upwards.
        groups = (trees + trees % group) // group
        count = min(max(parallel.workers(), int(draws // _DRAWS_PER_SHARD)), groups, 32)
        # Each shard would tune itself.
        if not shard or count <= 1 or options.get("tune.parameters", "none") != "none":
            return _grow(kind, options, features, trees)
        jobs = []
        for part in batches(groups, -(-groups // count)):
            size = (part.stop - part.start) * group
            staggered = options | {"num.trees": size, "seed": options["seed"] + part.start}
            jobs.append(partial(_grow, kind, staggered, features, size))
        shards = parallel.run(jobs, "Growing trees")
        return cls(call("merge", shards=[forest.held for forest in shards]), trees)

    @property
    def held(self) -> RObject:
        """The R environment that holds the forest."""
        if self._held is None:
            self._held = call("unserialize", bytes=bytearray(self._serialized or b""))
            self._serialized = None
        return self._held

    @property
    def native(self) -> RObject:
        """The grf object itself."""
        return backend().native(self.held)

    def to_bytes(self) -> bytes:
        """The forest in R's serialisation format."""
        return self._serialized or bytes(call("serialize", held=self.held))

    def predict(
        self, x: Floats | None, threads: int, variance: bool = True
    ) -> tuple[Floats, Floats]:
        """Estimates and their variances (NaN unless asked for); out of bag if ``x`` is None.

        The axes are (treated arm, row). A regression forest has one line.
        """
        size = max(_CELLS_PER_BATCH // self.trees, 1000)
        parts = [None] if x is None else [x[at] for at in batches(len(x), size)]
        answers = [
            call("predict", held=self.held, x=part, variance=variance, threads=threads)
            for part in parts
        ]

        def joined(name: str) -> Floats:
            return np.hstack([np.reshape(a[name], (-1, int(a["rows"][0]))) for a in answers])

        estimate = joined("estimate")
        return estimate, joined("variance") if variance else np.full(estimate.shape, np.nan)

    def arrays(self) -> dict[str, Floats]:
        """The trees as grf stores them, each field joined over all trees."""
        return {k: np.atleast_1d(v) for k, v in call("trees", held=self.held).items()}

    def drawn(self) -> list[Ints]:
        """The rows that each tree was given, with all rows of their clusters."""
        return [np.atleast_1d(rows).astype(np.int32) for rows in call("drawn", held=self.held)]

    def field(self, name: str) -> Floats:
        """A numeric element of the grf object, such as ``"W.hat"``."""
        return np.atleast_1d(call("field", held=self.held, name=name))

    def chances(self) -> Floats:
        """A causal forest's ``W.hat``, with axes (arm, row) and the control first."""
        w_hat = self.field("W.hat").reshape(-1, len(self.field("Y.hat")))
        return np.vstack([1 - w_hat, w_hat]) if len(w_hat) == 1 else w_hat

    def __reduce__(self) -> tuple[object, ...]:
        return Forest, (None, self.trees, self.to_bytes())


def _grow(kind: str, options: GrfArguments, features: list[str], trees: int) -> Forest:
    return Forest(call("fit", kind=kind, arguments=options, features=features), trees)
