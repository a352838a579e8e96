"""Side-by-side timings against peers. `python -m benchmarks [NAME ...]` runs them."""
