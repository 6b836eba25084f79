"""Missed curves and missed interactions, each judged beside the other."""
