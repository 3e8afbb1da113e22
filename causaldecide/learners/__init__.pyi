from .base import Learner as Learner
from .causal_forest import CausalForest as CausalForest
from .held_out import cross_predict as cross_predict
from .s_learner import SLearner as SLearner
from .t_learner import TLearner as TLearner
