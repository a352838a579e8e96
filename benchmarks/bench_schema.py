"""JSON Schema on MaskBench: coverage, compile time, step time, preparation and memory.

Each engine runs in a process of its own and sees each schema once. A step is: fill the mask, test
a bit, advance. Times are compared on the schemas that both engines compile.
"""

import argparse
import gc
import gzip
import json
import multiprocessing
import os
import sys
import time
from array import array
from dataclasses import dataclass, field
from importlib import import_module
from itertools import islice

import numpy as np
import psutil

from benchmarks.report import corpus, table
from benchmarks.schema_engines import ENGINES, llama_encoding

OURS = "tokenseam"


@dataclass
class Outcome:
    """Of one engine on one schema. Times are in nanoseconds."""

    compile_time: int | None = None  # None if the schema was refused
    timed_out: bool = False
    rejected_valid: int = 0
    accepted_invalid: int = 0
    steps: array = field(default_factory=lambda: array("q"))
    megabytes: float = 0.0  # the growth of resident memory since the engine was prepared

    @property
    def is_right(self):
        return self.compile_time is not None and not (self.rejected_valid or self.accepted_invalid)


def load_cases(skip, count):
    """Each is (name, the schema's text, [(is valid, token ids)])."""
    encoding = llama_encoding()
    cases = []
    with gzip.open(corpus() / "schemas/maskbench.jsonl.gz", "rt", encoding="utf-8") as lines:
        for row in map(json.loads, islice(lines, skip, skip + count)):
            tests = [
                (
                    test["valid"],
                    encoding.encode_ordinary(json.dumps(test["data"], ensure_ascii=False)),
                )
                for test in row["tests"]
            ]
            cases.append((row["name"], json.dumps(row["schema"]), tests))
    return cases


def resident_megabytes():
    return psutil.Process().memory_info().rss / 2**20


def judge(engine, schema, tests):
    outcome = Outcome()
    start = time.perf_counter_ns()
    try:
        compiled = engine.compile(schema)
        engine.start(compiled)[0]()
    except Exception:
        return outcome
    outcome.compile_time = time.perf_counter_ns() - start
    words = memoryview(engine.mask)
    for is_valid, ids in tests:
        fill, advance, may_end = engine.start(compiled)
        is_allowed = True
        for token in ids:
            start = time.perf_counter_ns()
            fill()
            is_allowed = words[token >> 5] >> (token & 31) & 1 and advance(token)
            outcome.steps.append(time.perf_counter_ns() - start)
            if not is_allowed:
                break
        is_accepted = bool(is_allowed and may_end())
        outcome.rejected_valid += is_valid and not is_accepted
        outcome.accepted_invalid += is_accepted and not is_valid
    return outcome


def serve(name, pipe):
    """Sends the seconds of preparation, then an outcome for each case that it receives."""
    if name != OURS:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    for module in ENGINES[name].modules:
        import_module(module)
    start = time.perf_counter()
    engine = ENGINES[name]()
    # Work that an engine puts off until its first mask belongs to the preparation.
    engine.start(engine.compile({"type": "null"}))[0]()
    pipe.send(time.perf_counter() - start)
    gc.freeze()
    prepared = resident_megabytes()
    while True:
        _, schema, tests = pipe.recv()
        outcome = judge(engine, json.loads(schema), tests)
        outcome.megabytes = resident_megabytes() - prepared
        pipe.send(outcome)


def run(name, cases, limit, budget):
    """The seconds of preparation, and outcomes for as many cases as fit in the budget."""
    context = multiprocessing.get_context("spawn")
    outcomes = []
    deadline = None
    while len(outcomes) < len(cases) and (deadline is None or time.monotonic() < deadline):
        pipe, far_end = context.Pipe()
        worker = context.Process(target=serve, args=(name, far_end), daemon=True)
        worker.start()
        far_end.close()
        preparation = pipe.recv()
        deadline = deadline or time.monotonic() + budget
        try:
            while len(outcomes) < len(cases) and time.monotonic() < deadline:
                pipe.send(cases[len(outcomes)])
                if not pipe.poll(limit):
                    outcomes.append(Outcome(timed_out=True))
                    break
                outcomes.append(pipe.recv())
        except EOFError:
            outcomes.append(Outcome())
        worker.kill()
        worker.join()
    return preparation, outcomes


def common_times(results, names):
    """By engine: compile times in ms and step times in µs, where all of them compile."""
    rows = zip(*[results[name] for name in names], strict=False)
    shared = [row for row in rows if all(outcome.compile_time for outcome in row)]
    return {
        name: (
            np.array([row[at].compile_time for row in shared]) / 1e6,
            np.concatenate([row[at].steps for row in shared]) / 1e3,
        )
        for at, name in enumerate(names)
        if any(row[at].steps for row in shared)
    }


def figures(compiles, steps):
    values = (*np.percentile(compiles, [50, 99]), steps.mean(), *np.percentile(steps, [50, 99]))
    return [float(value) for value in values]


def report(results, preparations):
    table(
        [
            "engine",
            "schemas",
            "all instances right",
            "refused",
            "too slow",
            "rejects a valid one",
            "accepts an invalid one",
            "preparation, s",
            "memory growth, MB",
        ],
        [
            [
                name,
                len(outcomes),
                f"{sum(one.is_right for one in outcomes) / len(outcomes):.1%}",
                sum(not one.compile_time and not one.timed_out for one in outcomes),
                sum(one.timed_out for one in outcomes),
                sum(one.rejected_valid > 0 for one in outcomes),
                sum(one.accepted_invalid > 0 for one in outcomes),
                preparations[name],
                max(one.megabytes for one in outcomes),
            ]
            for name, outcomes in results.items()
        ],
    )
    peers = [name for name in results if name != OURS]
    groups = [[OURS, peer] for peer in peers if OURS in results]
    rows = []
    for names in groups or [list(results)]:
        times = common_times(results, names)
        rows += [[name, len(pair[0]), *figures(*pair)] for name, pair in times.items()]
        if groups and len(times) == 2:
            ours, theirs = (figures(*pair) for pair in times.values())
            ratios = [f"**{peer / own:.2f}x**" for own, peer in zip(ours, theirs, strict=True)]
            rows.append([f"**speed against {names[1]}**", "", *ratios])
    header = ["compile p50, ms", "compile p99, ms", "step mean, µs", "step p50, µs", "step p99, µs"]
    table(["engine", "schemas", *header], rows)


def plot(results, path):
    from matplotlib.figure import Figure

    times = common_times(results, list(results))
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = (("Compile and first mask, ms", 0.99), ("Step, µs", 0.999))
    for at, (axes, (title, last)) in enumerate(zip(figure.subplots(1, 2), panels, strict=True)):
        shares = np.geomspace(0.9, 1 - last, 120)
        for name, pair in times.items():
            axes.loglog(shares, np.quantile(pair[at], 1 - shares), label=name)
        ticks = [tick for tick in (0.5, 0.9, 0.99, 0.999) if tick <= last]
        axes.set_xticks([1 - tick for tick in ticks], [f"p{100 * tick:g}" for tick in ticks])
        axes.set_xticks([], minor=True)
        axes.invert_xaxis()
        axes.set_title(title)
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--schemas", type=int, default=300, help="how many to take")
    parser.add_argument("--skip", type=int, default=0, help="how many to pass over first")
    parser.add_argument("--limit", type=float, default=5, help="seconds for one schema")
    parser.add_argument("--budget", type=float, default=35, help="seconds for one engine")
    parser.add_argument("--plot", help="an .svg or .png file to draw the percentiles in")
    parser.add_argument("--slowest", type=int, default=0, help="name this many of our slowest")
    options = parser.parse_args()
    cases = load_cases(options.skip, options.schemas)
    results, preparations = {}, {}
    for name in options.engines:
        preparations[name], results[name] = run(name, cases, options.limit, options.budget)
    report(results, preparations)
    if options.slowest:
        rows = [
            [case[0], (one.compile_time or 0) / 1e6, sum(one.steps) / 1e6, len(one.steps)]
            for case, one in zip(cases, results[OURS], strict=False)
        ]
        for column in (1, 2):
            rows.sort(key=lambda row: -row[column])
            table(["schema", "compile, ms", "all steps, ms", "steps"], rows[: options.slowest])
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
