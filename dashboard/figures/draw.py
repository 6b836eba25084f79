"""From any drawable evidence to its figure."""

from core.evidence import Bars, Heatmap, Plot
from dashboard.figures.bars import bars_figure
from dashboard.figures.matrix import matrix_figure
from dashboard.figures.plot import plot_figure
from dashboard.figures.style import Figure


def draw(evidence: Plot | Bars | Heatmap) -> Figure:
    if isinstance(evidence, Plot):
        return plot_figure(evidence)
    return bars_figure(evidence) if isinstance(evidence, Bars) else matrix_figure(evidence)
