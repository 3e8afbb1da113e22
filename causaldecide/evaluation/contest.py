"""Old names."""  # TEMPORARY

from causaldecide.evaluation.comparison import TARGET as TARGET  # TEMPORARY
from causaldecide.evaluation.comparison import Comparison  # TEMPORARY

Contest = Comparison  # TEMPORARY
