"""Generalised linear models, alone and along penalised paths."""
