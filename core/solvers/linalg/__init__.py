"""Matrices and their factorisations."""
