"""How work runs: threads, Dask, progress, compilation, caches and safe output."""
