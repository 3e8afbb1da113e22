from .notebook import analysis_html as analysis_html
from .notebook import analysis_text as analysis_text
from .notebook import evaluation_html as evaluation_html
from .plots.campaigns import plot_measurement as plot_measurement
from .plots.campaigns import plot_plan as plot_plan
from .plots.kinds import KINDS as KINDS
from .plots.kinds import plot as plot
from .report import write_report as write_report
