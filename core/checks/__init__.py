"""One question about a fit in each folder, or in one file when it is small."""
