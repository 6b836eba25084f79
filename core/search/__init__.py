"""The search for a better spec, which validation repeats in every fold."""
