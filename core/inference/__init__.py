"""The working fit, its covariances and its tests."""
