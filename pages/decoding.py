from pages.shared.analysis import show_rows  # SHIM
from pages.shared.choices import choose_part
from sufo_core.analyses.decoding import ANALYSIS


def render(study):
    show_rows([*ANALYSIS.part_charts(choose_part(study)), *ANALYSIS.charts(study)])
