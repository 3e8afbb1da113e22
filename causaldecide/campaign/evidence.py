"""Old names."""  # TEMPORARY

from causaldecide.campaign.error_model import ErrorModel, fit_error_model  # TEMPORARY

Evidence, gather_evidence = ErrorModel, fit_error_model  # TEMPORARY
