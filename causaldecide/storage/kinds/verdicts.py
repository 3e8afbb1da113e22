"""The verdict, and what the forecast and the drift check keep of the study's rows."""

import numpy as np

from causaldecide.storage.records import Kind
from causaldecide.storage.soundness import is_distribution

KINDS = [
    Kind(
        "verdict", "evaluation.verdict.Verdict",
        "action arm recommendation chance_best expected_loss loss_if_wrong action_share",
        "action_profit action_effect share profit untargeted advantage everyone constrained level",
        "best_arm arm_shares eligible_share words choices over_random near_tie",
        left_out="comparison",
    ),
    Kind(
        "evidence", "campaign.error_model.ErrorModel",
        "basis:error-basis degrees:real shared:float rare:int long_tailed:bool",
        lambda r, _: {"Term": r.basis.terms.shape[1]},
        "arms:[Arm-1]arm-evidence",
        lambda r, _: len({(len(arm.noise), len(arm.edges)) for arm in r.arms}) == 1,
    ),
    Kind(
        "error-basis", "campaign.basis.ErrorBasis",
        "column:int(piece)<Column kind:int(piece)<3 start:float(piece) end:float(piece)",
        "centre:float(piece) terms:int(2,term) group:int(term)",
        lambda r, n: np.all((r.terms >= -1) & (r.terms < n["piece"])),
    ),
    Kind(
        "arm-evidence", "campaign.error_model.ArmErrorModel",
        "edges:float(edge) centre:float(3) noise:real(Response,Response) mean_variance:real",
        "events=cumulants:real(Response,3) untested:float(Term+1) segments:error-fit",
        lambda _, n: n["Response"] in (2, 3),
        lambda _, n: {"basis": n["Term"], "Term": 4 + n["edge"] + 2 * (n["Arm"] > 2)},
        "typical:real(basis,Term) calibration:error-fit",
    ),
    Kind(
        "error-fit", "campaign.ridge.ErrorFit",
        "coefficients:real(Response,Term) covariance:real(Term,Term)",
    ),
    Kind(
        "number-marginal", "campaign.marginals.Numbers",
        "name:label blank:float values:float(point) shares:float(point) low:real high:real",
        "usual:float(usual) coarse:bool magnitude:float(quartile) rows:int whole:none|float",
        lambda r, n: is_distribution(r.blank, r.shares) and n["quartile"] in (0, 3) and r.rows > 0,
    ),
    Kind(
        "label-marginal", "campaign.marginals.Labels",
        "name:label blank:float values:[label]label shares:float(label) rows:int rare:float",
        lambda r, _: is_distribution(r.blank, r.shares) and r.rows > 0 and 0 <= r.rare <= 1,
    ),
]  # fmt: skip
