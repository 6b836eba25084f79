"""Tables of any size, which Dask holds in partitions. Fits need only sums over them."""
