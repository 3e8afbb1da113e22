from .groups import profile as profile
from .groups import segments as segments
from .tree import RuleTree as RuleTree
from .tree import rule_tree as rule_tree
