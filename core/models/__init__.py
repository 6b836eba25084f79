"""The estimators, and the fitted model that predicts."""
