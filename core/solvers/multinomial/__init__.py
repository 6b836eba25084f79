"""Softmax regression, alone and along penalised paths."""
