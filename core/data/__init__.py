"""Tables, their columns, the rows that a model uses, and folds."""
