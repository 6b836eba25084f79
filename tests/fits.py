"""Fits and runs that stop short of what a test does not look at."""

import pandas as pd

from core.checks.standard_errors import standard_errors
from core.diagnosis import table_and_spec
from core.fitting.coefficients import coefficient_table, coefficient_tests
from core.fitting.fitter import fit_plain, validated
from core.fitting.prepare import prepare
from core.pipeline import run_spec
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


def untried_run(table, target=None, **options):
    """`diagnose` short of trying the remedies, which takes most of its time."""
    return run_spec(*table_and_spec(table, {**options, "target": target}))
