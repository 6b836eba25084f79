"""What a fitted model says of each column."""
