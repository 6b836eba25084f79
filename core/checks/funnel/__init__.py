"""Uneven spread (heteroscedasticity)."""
