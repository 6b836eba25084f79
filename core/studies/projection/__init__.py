"""Classes seen along their discriminants and principal components."""
