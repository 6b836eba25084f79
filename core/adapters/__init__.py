"""Models from other libraries, turned into runs."""
