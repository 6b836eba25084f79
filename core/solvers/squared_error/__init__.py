"""Least squares, alone and along penalised paths."""
