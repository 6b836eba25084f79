"""How the chance of a false problem is shared out.

A healthy table should get one at most 2% of the time, over all checks. In small tables chance
easily passes the effect floors of the searches below, so each spends its whole level; the other
checks' floors keep them far under their 1%.
"""

SURE, VISIBLE = 0.01, 0.05  # for a problem and for a note, after a Bonferroni correction
CURVE_LEVEL, PAIR_LEVEL, FUNNEL_LEVEL = 0.006, 0.004, 0.007
# Most funnels, and the curves that multiplying effects leave, run along the predictions.
PREDICTIONS_SHARE = 0.3
SIGNIFICANCE = 0.01  # shared among the columns


def correction(columns: int, *, predictions: bool) -> float:
    """What a p-value along the predictions, or along one of so many columns, is multiplied by."""
    share = max(PREDICTIONS_SHARE, 1 / (columns + 1))
    return 1 / share if predictions else columns / (1 - share)
