"""Benchmarks. Each `bench_NAME.py` has a `main(data)` that prints its figures."""
