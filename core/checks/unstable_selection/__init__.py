"""The stability of Lasso's selection."""
