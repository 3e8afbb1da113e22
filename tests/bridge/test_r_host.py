import subprocess
import sys

import causaldecide as cd
from causaldecide.r_host import helpers, hosted


def test_a_method_whose_types_are_imported_lazily_has_a_manual_and_can_be_called():
    assert "ax: Axes | None = None" in helpers.manual("Analysis.plot")
    assert hosted.call_checked(cd.plan(0.1, 0.02).plot, (), {}).get_ylabel() == "Chance"


def test_a_host_that_exits_without_shutting_python_down_gets_no_warning():
    script = """
import os
from causaldecide.core.parallel import progress
from causaldecide.r_host import hosted
hosted.use_backend = id  # No forest is grown here.
hosted.connect(None)
list(progress([1], 1, "Folds"))
os._exit(0)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""
