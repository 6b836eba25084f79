"""What kind of thing the target is, and whether the model suits it."""
