from .plots import KINDS as KINDS
from .plots import plot as plot
from .report import write_report as write_report
