"""Encoding against the fastest peers: `str` in, `list[int]` out, one thread, fresh text.

Each trial is a new process, so no cache has seen the text. A peer's figure is marked * where its
ids differ from those of `tokenizers`, on every eighth text; it counts all the same. To run fewer
tables, name some of FAMILIES, "bulk" and "runs".
"""

import json
import os
import subprocess
import sys
from statistics import geometric_mean

from benchmarks import gemma_shape
from benchmarks.report import table
from tests import tokenizers

TRIALS = 3
PEERS = ["fastokens", "gigatoken", "tokie"]
FAMILIES = {
    "llama3-json": "Llama 3, byte-level BPE",
    "gemma": "Gemma's shape, SentencePiece-style BPE",
    "t5": "T5, Unigram",
    "bert": "BERT, WordPiece",
}


def trial(library, name, job):
    """The cells that the library can do."""
    file = gemma_shape.path() if name == "gemma" else tokenizers.path(name)
    if library == "tiktoken":
        file = tokenizers.path("llama3")
    environment = dict(os.environ)
    if job in ("lists", "arrays"):
        environment |= {"RAYON_NUM_THREADS": "0", "TOKENIZERS_PARALLELISM": "true"}
    command = [sys.executable, "-m", "benchmarks.encode_trial", library, str(file), job]
    done = subprocess.run(
        command, capture_output=True, check=library.startswith("token"), env=environment
    )
    return {} if done.returncode else json.loads(done.stdout)


def best_trials(libraries, name, job, trials=TRIALS):
    """Libraries take turns, so that they meet the same noise."""
    results = {library: {} for library in libraries}
    for turn in range(trials):
        for library, best in results.items():
            if turn == 0 or (best and library not in ("tokenizers", "tiktoken")):
                for text, cell in trial(library, name, job).items():
                    best[text] = min(best.get(text, cell), cell, key=lambda one: one["seconds"])
    return results


def speed(cell):
    return cell["bytes"] / cell["seconds"] / 1e6


def rows_of(results, reference="tokenizers"):
    """Each ends with how many times faster tokenseam is than the fastest peer."""
    for text, ours in results["tokenseam"].items():
        checks = results[reference][text]["checks"]
        assert ours["checks"] == checks, f"the ids of {text} differ from those of {reference}"
        cells = [result.get(text) for result in results.values()]
        peers = [speed(cell) for cell in cells[1:] if cell]
        figures = [
            f"{speed(cell):,.1f}" + "*" * (cell["checks"] != checks) if cell else "cannot"
            for cell in cells
        ]
        yield [text, *figures, speed(ours) / max(peers)]


def family(name):
    libraries = ["tokenseam", *PEERS, *["tiktoken"] * (name == "llama3-json"), "tokenizers"]
    rows = list(rows_of(best_trials(libraries, name, "texts")))
    table([f"{FAMILIES.get(name, name)}, MB/s", *libraries, "ratio"], rows)
    return [row[-1] for row in rows]


def bulk():
    libraries, rows = ["tokenseam", *PEERS], []
    for job in "files", "lists", "arrays":
        rows += rows_of(best_trials(libraries, "llama3-json", job, 2), "fastokens")
    table([f"Llama 3, MB/s; batches on {os.cpu_count()} cores", *libraries, "ratio"], rows)


def runs():
    libraries = ["tokenseam", "gigatoken", "tiktoken"]
    rows = rows_of(best_trials(libraries, "llama3-json", "runs", 1), "gigatoken")
    table(["Llama 3, 2 MB of one character, MB/s", *libraries, "ratio"], rows)


def main(names):
    names = names or [*FAMILIES, "bulk", "runs"]
    ratios = [ratio for name in names if name not in ("bulk", "runs") for ratio in family(name)]
    if ratios:
        print(f"Geometric mean {geometric_mean(ratios):.2f}x; least {min(ratios):.2f}x.\n")
    for other in bulk, runs:
        if other.__name__ in names:
            other()


if __name__ == "__main__":
    main(sys.argv[1:])
