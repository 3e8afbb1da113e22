"""DragonNet: shared layers, with a head for each arm and one for the propensity."""

from dataclasses import dataclass

from causaldecide.learners.common import check_flag
from causaldecide.learners.neural.networks import (
    Activation,
    Blocks,
    NetworkLearner,
    Tensor,
    group_lasso,
    ridge,
    run,
)


@dataclass(eq=False, repr=False, kw_only=True)
class DragonNet(NetworkLearner):
    """Shared layers that must predict both outcomes and the treatment (Shi et al., 2019).

    The propensity head keeps confounders in the shared layers. The outcome heads are penalised
    for differing, so that noise does not pass for an effect. The paper's targeted regularisation,
    which serves the average effect, is left out.

    It needs the extra ``neural`` to fit, but not to predict. Five networks are averaged, and
    stopped early on held-out rows.

    Parameters
    ----------
    propensity_head : bool
        ``False`` gives the shared-layer network alone (TARNet; Shalit et al., 2017).
    hidden : sequence of int
        Widths of the shared layers. Each outcome head has one more layer, half as wide as the last.
    penalty, learning_rate, max_epochs, random_state, n_jobs : optional
        As for `ResidualNet`.

    Examples
    --------
    >>> DragonNet(hidden=(64, 64)).get_params()["hidden"]
    (64, 64)
    """

    propensity_head: bool = True

    def _layout(self, inputs: int, hidden: list[int]) -> dict[str, list[int]]:
        head = [hidden[-1], max(hidden[-1] // 2, 2), 1]
        layout = {"shared": [inputs, *hidden], "treated": head, "control": head}
        if check_flag("propensity_head", self.propensity_head):
            layout["propensity"] = [hidden[-1], 1]
        return layout

    def _logits(self, blocks: Blocks, x: Tensor, activation: Activation) -> list[Tensor]:
        shared = activation(run(blocks["shared"], x, activation))
        heads = [name for name in ("treated", "control", "propensity") if name in blocks]
        return [run(blocks[name], shared, activation)[:, :, 0] for name in heads]

    def _roughness(self, blocks: Blocks) -> Tensor:
        treated, control = blocks["treated"][:3], blocks["control"][:3]
        apart = ridge([a - b for a, b in zip(treated, control, strict=True)])
        size = ridge([matrix for block in blocks.values() for matrix in block[::2]])
        return 5 * group_lasso(blocks["shared"][0]) + size + 20 * apart
