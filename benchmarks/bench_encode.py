"""Encoding against the fastest peers: `str` in, `list[int]` out, one thread, fresh text.

Each trial is a new process, so no cache has seen the text. A peer's figure is marked * and is not
counted where its ids differ from those of `tokenizers`. Name tokenizers as arguments to run fewer.
"""

import json
import subprocess
import sys
from statistics import geometric_mean

from benchmarks import gemma_shape
from benchmarks.report import table
from tests import tokenizers

TRIALS = 2
PEERS = ["fastokens", "gigatoken", "tokie"]
FAMILIES = {
    "llama3-json": "Llama 3, byte-level BPE",
    "gemma": "Gemma's shape, SentencePiece-style BPE",
    "t5": "T5, Unigram",
    "bert": "BERT, WordPiece",
}


def trial(library, file, job="texts", count=TRIALS):
    """The best of some runs, or None if the library cannot do the job."""
    command = [sys.executable, "-m", "benchmarks.encode_trial", library, str(file), job]
    results = []
    for _ in range(count):
        done = subprocess.run(command, capture_output=True, check=library.startswith("token"))
        if done.returncode:
            return None
        results.append(json.loads(done.stdout))
    best = min(results, key=lambda result: result["load"])
    for name in best["cells"]:
        cells = [result["cells"][name] for result in results]
        best["cells"][name] = min(cells, key=lambda cell: cell.get("seconds", 0))
    return best


def compare(results, name, checks, show):
    """A row of figures, and how many times faster tokenseam is than the fastest exact peer."""
    row, exact = [], {}
    for library, result in results.items():
        cell = result and result["cells"][name]
        is_exact = cell and cell["checks"] == checks
        row.append(f"{show(cell):,.1f}{'' if is_exact else '*'}" if cell else "cannot")
        if is_exact:
            exact[library] = cell["seconds"]
    ours = exact.pop("tokenseam")
    return row, min(exact.values()) / ours if exact else None


def family(name):
    file = gemma_shape.path() if name == "gemma" else tokenizers.path(name)
    reference = trial("tokenizers", file, count=1)
    results = {library: trial(library, file) for library in ["tokenseam", *PEERS]}
    rows, ratios = [], []
    for text, cell in reference["cells"].items():
        row, ratio = compare(
            results, text, cell["checks"], lambda c: c["bytes"] / c["seconds"] / 1e6
        )
        rows.append([text, *row, ratio or "no exact peer"])
        ratios += [ratio] if ratio else []
    for key, label in ("load", "import to first encode, s"), ("memory", "peak memory by then, MB"):
        figures = [result[key] if result else "cannot" for result in results.values()]
        best = min(result[key] for result in [reference, *map(results.get, PEERS)] if result)
        rows.append([label, *figures, best / figures[0]])
    table([f"{FAMILIES.get(name, name)}, MB/s", *results, "ratio"], rows)
    return ratios


def long_runs():
    file = tokenizers.path("llama3-json")
    results = {library: trial(library, file, "runs") for library in ("tokenseam", "gigatoken")}
    results["tiktoken"] = trial("tiktoken", tokenizers.path("llama3"), "runs", count=1)
    rows = []
    for name, cell in results["tokenseam"]["cells"].items():
        row, ratio = compare(results, name, cell["checks"], lambda c: c["seconds"] * 1e3)
        rows.append([name, *row, ratio or "no exact peer"])
    table(["Llama 3, 2 MB of, ms", *results, "ratio"], rows)


def main(names):
    ratios = [ratio for name in names or FAMILIES for ratio in family(name)]
    if ratios:
        print(f"Geometric mean {geometric_mean(ratios):.2f}x; least {min(ratios):.2f}x.\n")
    if not names:
        long_runs()


if __name__ == "__main__":
    main(sys.argv[1:])
