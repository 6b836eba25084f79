"""Columns that repeat each other (collinearity)."""
