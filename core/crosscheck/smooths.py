"""What smooth curves add to η, worked out again from their tables."""

import numpy as np
import scipy

from core.arrays import Floats
from core.data.cases import Cases
from core.data.cells import as_labels, numbers
from core.terms.model_data import ModelData
from core.terms.smooths import Margin


def smooth_offset(data: ModelData) -> Floats:
    offset = np.zeros(len(data.cases))
    for smooth in data.design.smooths:
        places = [_place(margin, data.cases) for margin in smooth.margins]
        offset += scipy.ndimage.map_coordinates(smooth.values, places, order=1, mode="nearest")
    return offset


def _place(margin: Margin, cases: Cases) -> Floats:
    cells = cases.column(margin.column)
    if margin.knots:
        places = np.interp(numbers(cells), margin.knots, np.arange(len(margin.knots)))
    else:
        codes = {level: place for place, level in enumerate(margin.levels)}
        places = np.asarray(as_labels(cells).astype(object).map(codes), dtype=np.float64)
    return np.asarray(np.nan_to_num(places, nan=len(margin.knots or margin.levels)))
