from .measure_plot import plot_measurement as plot_measurement
from .notebook import analysis_html as analysis_html
from .notebook import evaluation_html as evaluation_html
from .plan_plot import plot_plan as plot_plan
from .plots import KINDS as KINDS
from .plots import plot as plot
from .report import write_report as write_report
