"""The only calls to HiGHS. SciPy has the same solver, but it may print, and cannot be stopped."""

from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from threading import Event

import highspy
import numpy as np
from scipy import sparse

from causaldecide.core.arrays import Floats

_Options = dict[str, float | str]
# More threads and presolving cost more than they save on programs so small.
_ALWAYS: _Options = {"output_flag": False, "threads": 1, "presolve": "off"}
# So do these aids to the search.
_WHOLE: _Options = {
    "mip_rel_gap": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_allow_restart": False,
    "mip_detect_symmetry": False,
    "mip_find_analytic_centre": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pscost_minreliable": 0,
    "mip_pool_soft_limit": 10,
}
# Prices are checked on every row to about these tolerances.
_LINEAR: _Options = {
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
}


@dataclass(frozen=True)
class Search:
    """For better whole amounts than ``start``, until within ``gap`` of the most gain, or for so
    many ``nodes``."""

    start: Floats
    gap: float
    nodes: int


@dataclass(frozen=True)
class Solution:
    """``prices`` are what one more unit of each bound would gain. Whole amounts have none."""

    amounts: Floats
    prices: Floats


def maximise(
    gains: Floats, most: Floats, uses: sparse.sparray, bounds: Floats, search: Search | None = None
) -> Solution | None:
    """Amounts from 0 to ``most`` with the most gain, for which ``uses @ amounts <= bounds``.

    Given a ``search``, they are whole numbers. None if no amounts were found that fit.
    """
    # Scaled so that the solver's tolerances are relative ones.
    worth, scale = np.abs(gains).max() or 1.0, abs(uses).max(axis=1).toarray()
    scale[scale == 0] = 1.0
    matrix, program = sparse.csc_array(uses / scale[:, None]), highspy.HighsLp()
    program.num_row_, program.num_col_ = matrix.shape
    program.col_cost_, program.col_lower_, program.col_upper_ = -gains / worth, 0 * most, most
    program.row_lower_, program.row_upper_ = np.full(len(bounds), -np.inf), bounds / scale
    columns = program.a_matrix_
    columns.start_, columns.index_, columns.value_ = matrix.indptr, matrix.indices, matrix.data
    options = _LINEAR
    if search is not None:
        options = _WHOLE | {"mip_abs_gap": search.gap / worth, "mip_max_nodes": search.nodes}
        program.integrality_ = [highspy.HighsVarType.kInteger] * len(gains)
    solver = highspy.Highs()
    for name, setting in (_ALWAYS | options).items():
        solver.setOptionValue(name, setting)
    solver.passModel(program)
    if search is not None:
        solver.setSolution(len(gains), np.arange(len(gains), dtype=np.int32), search.start)
    _run(solver)
    if solver.getInfo().primal_solution_status != highspy.kSolutionStatusFeasible:
        return None
    solution = solver.getSolution()
    if search is not None:
        return Solution(np.round(solution.col_value), np.empty(0))
    prices = np.maximum(np.negative(solution.row_dual), 0) * worth / scale
    return Solution(np.array(solution.col_value), prices)


def _run(solver: highspy.Highs) -> None:
    """In a thread, since Python hears Ctrl-C only between calls, and one call may take seconds."""
    pool, abandoned = ThreadPoolExecutor(1), Event()
    solver.cbMipInterrupt.subscribe(lambda event: event.interrupt(abandoned.is_set()))
    try:
        running = pool.submit(solver.run)
        # R and Windows cannot interrupt a wait, so it is made in short spells.
        while not wait([running], timeout=0.1).done:
            pass
        running.result()
    finally:
        abandoned.set()
        pool.shutdown(wait=False)
