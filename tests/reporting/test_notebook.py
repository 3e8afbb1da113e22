import queue
import time

import pytest
from jupyter_client.manager import start_new_kernel

import causaldecide as cd


def test_every_result_keeps_awkward_text_as_text(awkward, awkward_names, read_page):
    script = awkward_names[0]
    unmarked = awkward.held_out["TLearner"][["ite", "p11"]]
    evaluation = cd.evaluate(awkward.study, {script: unmarked}, awkward.costs)
    for result, words in (
        (awkward.study, f"{script} treated"),
        (cd.CostBenefit.campaign(value=script), f"benefit {script}"),
        (evaluation, "was not verified"),
        (awkward.diagnostics, "effective_rows"),
        (awkward.rule_tree(), "Such rules, against the model"),
        (awkward, awkward.verdict.headline),
    ):
        page = read_page(result._repr_html_())
        assert words in page.text and "script" not in page.tags


class Kernel:
    def __init__(self):
        self.manager, self.client = start_new_kernel(startup_timeout=120)

    def run(self, code, interrupt=False):
        """The cell's outputs by kind. With ``interrupt``, stop it soon after it prints."""
        request, outputs = self.client.execute(code, stop_on_error=False), {}
        while True:
            try:
                message = self.client.get_iopub_msg(timeout=120)
            except queue.Empty:
                pytest.fail(f"The kernel hangs on {code}")
            content = message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if content.get("execution_state") == "idle":
                return outputs
            outputs |= content.get("data", {})
            if message["msg_type"] == "error":
                outputs["error"] = f"{content['ename']}: {content['evalue']}"
            if interrupt and content.get("name") == "stdout":
                time.sleep(1)
                self.manager.interrupt_kernel()
                interrupt = False


@pytest.fixture
def kernel():
    started = Kernel()
    yield started
    started.client.stop_channels()
    started.manager.shutdown_kernel(now=True)


SETUP = """
import causaldecide as cd
sim = cd.datasets.simulate("smooth", 1000, n_covariates=5)
study = sim.study(propensity="randomized")
forest = cd.CausalForest(preset="grf", num_trees=20)
analysis = cd.analyze(study, sim.costs, learner=forest, compare=[], folds=2)
analysis
"""


@pytest.mark.parametrize("r_first", [True, False])
def test_a_real_kernel_shows_results_beside_r_magic_and_survives_an_interrupt(kernel, r_first):
    magic = ["%load_ext rpy2.ipython", "%%R\nkept <- 41"]
    for cell in [*magic, SETUP] if r_first else [SETUP, *magic]:
        assert "error" not in (outputs := kernel.run(cell)), outputs
    shown = kernel.run("analysis")
    assert "<img" in shown["text/html"] and "best choice" in shown["text/plain"]
    for name in ("study", "sim.costs", "analysis.evaluation"):
        shown = kernel.run(name)
        assert "<table" in shown["text/html"] and " at 0x" not in shown["text/plain"]
    assert "image/png" in kernel.run("analysis.plot('boundary');")

    slow = (
        "print('fitting', flush=True); cd.CausalForest(preset='grf', num_trees=100_000).fit(study)"
    )
    assert kernel.run(slow, interrupt=True)["error"].startswith("KeyboardInterrupt")
    assert "error" not in kernel.run("%%R -o answer\nanswer <- kept + 1")
    assert kernel.run("int(answer[0]), len(analysis.decide())")["text/plain"] == "(42, 1000)"
