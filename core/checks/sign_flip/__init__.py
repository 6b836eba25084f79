"""Coefficients that change sign beside other columns."""
