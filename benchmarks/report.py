"""What every benchmark shares: the corpus, a clock and Markdown tables."""

import os
import sys
import time
from pathlib import Path


def corpus():
    if "TOKENSEAM_CORPUS" not in os.environ:
        sys.exit("Set TOKENSEAM_CORPUS to the folder of public test data; see docs/benchmarks.md.")
    return Path(os.environ["TOKENSEAM_CORPUS"])


def seconds(action, repeats=1):
    """The shortest of `repeats` runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(_cell, row)) + " |")
    print(flush=True)


def _cell(value):
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
