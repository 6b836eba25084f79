"""Trying remedies, proving what they gain, and repairing a model with them."""
