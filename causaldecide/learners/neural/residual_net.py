"""ResidualNet: an outcome network and an effect network, trained jointly."""

from causaldecide.learners.neural.networks import (
    Activation,
    Blocks,
    NetworkLearner,
    Tensor,
    group_lasso,
    ridge,
    run,
)


class ResidualNet(NetworkLearner):
    """``logit(p) = base(x) + (w - share) * effect(x)``, as two networks (Farrell et al., 2021).

    The effect has a network and a penalty of its own, so it can be simpler than the outcome. For
    an amount the sum is the mean itself.

    It needs the extra ``neural`` to fit, but not to predict. Five networks are averaged, and
    stopped early on held-out rows.

    Parameters
    ----------
    hidden : sequence of int
        Widths of the hidden layers of both networks.
    penalty : float
        Multiplies the penalty on the weights, whose pull fades as rows grow.
    learning_rate : float
    max_epochs : int
    random_state, n_jobs : int, optional
        Training takes one thread, so that results are the same everywhere.

    Examples
    --------
    >>> ResidualNet(hidden=(64, 64)).get_params()["hidden"]
    (64, 64)
    """

    def _layout(self, inputs: int, hidden: list[int]) -> dict[str, list[int]]:
        return {name: [inputs, *hidden, 1] for name in ("base", "effect")}

    def _logits(self, blocks: Blocks, x: Tensor, activation: Activation) -> list[Tensor]:
        base, effect = (run(blocks[name], x, activation)[:, :, 0] for name in ("base", "effect"))
        return [base + (w - self.share_) * effect for w in (1, 0)]

    def _roughness(self, blocks: Blocks) -> Tensor:
        return sum(8 * group_lasso(block[0]) + ridge(block[::2]) / 2 for block in blocks.values())
