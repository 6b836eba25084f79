"""Fits for testing one check at a time."""

import pandas as pd

from core.checks.standard_errors import standard_errors
from core.fitting.coefficients import coefficient_table, coefficient_tests
from core.fitting.fitter import fit_plain, validated
from core.fitting.prepare import prepare
from core.reading.frames import from_frame
from core.reading.table import read_table
from core.spec import ModelSpec
from tests import reference


def fit_of(table, target="y", **options):
    """`table` is a DataFrame or the name of a reference table."""
    if isinstance(table, pd.DataFrame):
        dataset = from_frame(table)
    else:
        dataset = read_table(reference.path(table))
    return fit_cases(prepare(dataset, ModelSpec(target=target, **options)).cases)


def fit_cases(cases):
    return validated(fit_plain(cases))


def coefficients_of(fit):
    errors = standard_errors(fit)
    return coefficient_table(fit, errors, coefficient_tests(fit, errors), None)
