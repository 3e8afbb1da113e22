from . import datasets as datasets
from .analysis import Analysis as Analysis
from .analysis import analyze as analyze
from .decision import CostBenefit as CostBenefit
from .decision import decide as decide
from .errors import InputError as InputError
from .errors import StatisticalWarning as StatisticalWarning
from .evaluation import Diagnostics as Diagnostics
from .evaluation import Evaluation as Evaluation
from .evaluation import Recalibration as Recalibration
from .evaluation import diagnose as diagnose
from .evaluation import evaluate as evaluate
from .evaluation import outcome_scores as outcome_scores
from .evaluation import recalibrate as recalibrate
from .learners import CausalForest as CausalForest
from .learners import SLearner as SLearner
from .learners import TLearner as TLearner
from .learners import cross_predict as cross_predict
from .study import Study as Study

__version__: str
