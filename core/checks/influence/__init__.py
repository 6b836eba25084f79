"""Influential rows and outliers."""
