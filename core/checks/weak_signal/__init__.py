"""Whether the model beats the baseline."""
