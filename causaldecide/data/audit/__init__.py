"""The audit: five questions that are put to a study's data before anything is fitted.

| Question | Module | Findings |
| --- | --- | --- |
| Are rows independent, or do they repeat one unit? | `units` | units |
| Does the arm depend on something that is not allowed for? | `blocks`, `unused` | blocks, assignment, campaign |
| Could a covariate or a cost have been caused by the treatment? | `timing` | leak, assignment |
| Could each row have had each arm? | `blocks`, `overlap` | overlap |
| Does one row carry a result? | `outliers` | outlier |

The answers rest on what columns hold, never on what they are called.
"""  # noqa: E501
