"""Whether counts vary as their model says: in spread, and in their zeros."""
