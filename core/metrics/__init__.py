"""How good predictions are: losses, ranking, calibration and thresholds."""
