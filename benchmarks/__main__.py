"""Runs every `bench_*.py`, or those named, each in a process of its own with one thread."""

import os
import subprocess
import sys
from pathlib import Path

ONE_THREAD = {"RAYON_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

known = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
for name in sys.argv[1:] or known:
    print(f"\n## {name}\n", flush=True)
    command = [sys.executable, "-m", f"benchmarks.bench_{name}"]
    subprocess.run(command, env=os.environ | ONE_THREAD, check=True)
