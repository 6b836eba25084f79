"""Measures, plots and remedies that several checks share."""
