from .groups import profile as profile
from .groups import segments as segments
from .groups import subgroups as subgroups
from .mimic import rule_tree as rule_tree
from .source import require_costs as require_costs
from .tree import RuleTree as RuleTree
