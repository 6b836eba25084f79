"""Rows that come in groups which share errors (clustering)."""
