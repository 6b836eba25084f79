"""Errors that carry over in time (autocorrelation)."""
