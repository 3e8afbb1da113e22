"""The verdict, and what a forecast keeps of the held-out rows."""

from causaldecide.storage.records import Kind

KINDS = [
    Kind("error-basis", "campaign.basis.ErrorBasis", "column kind start end centre terms group"),
    Kind(
        "evidence", "campaign.error_model.ErrorModel", "basis arms degrees shared rare long_tailed"
    ),
    Kind(
        "arm-evidence",
        "campaign.error_model.ArmErrorModel",
        "edges centre calibration segments typical noise mean_variance events=cumulants untested",
    ),
    Kind("error-fit", "campaign.ridge.ErrorFit", "coefficients covariance"),
    Kind(
        "verdict",
        "evaluation.verdict.Verdict",
        "action arm recommendation chance_best expected_loss loss_if_wrong action_share "
        "action_profit action_effect share profit untargeted advantage everyone constrained level "
        "best_arm arm_shares eligible_share words choices over_random near_tie",
        left_out="comparison",
    ),
]
