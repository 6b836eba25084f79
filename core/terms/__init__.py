"""From columns to the terms of a model, and their matrix."""
