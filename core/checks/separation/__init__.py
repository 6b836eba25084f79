"""Complete and quasi-complete separation."""
