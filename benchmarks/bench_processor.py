"""The transformers logits processor against XGrammar's, on real schemas and Llama 3's vocabulary.

Both are called as `generate` calls them, with fresh float32 scores, along the valid instances of
the schemas. Each schema is new to both, and compiling it is not counted.
"""

import json
import time
from statistics import fmean, median

import torch
from xgrammar.contrib.hf import LogitsProcessor as XgrammarProcessor

import tokenseam as ts
from benchmarks.bench_schema import load_cases
from benchmarks.report import corpus, table
from benchmarks.schema_engines import END, RANKS, SIZE, Xgrammar, llama_encoding
from tokenseam.integrations.transformers import LogitsProcessor

SCHEMAS = 64
STEPS = 48
SHORT_PROMPT = 32
LONG_OUTPUT = 8192


class Pair:
    def __init__(self):
        self.tok = ts.load(RANKS, eos_ids=[END])
        self.xgrammar = Xgrammar()

    def forget(self, row):
        """Drops what tokenseam has learned of the schemas; one other row loads the tables again."""
        self.tok = ts.load(RANKS, eos_ids=[END])
        self.steps([row])

    def row(self, schema, ids):
        """Both compiled forms and the ids, if both engines accept those."""
        try:
            constraint, compiled = ts.json_schema(schema), self.xgrammar.compile(schema)
        except (ts.Error, RuntimeError):
            return None
        advance = self.xgrammar.start(compiled)[1]
        if ts.Matcher(self.tok, constraint).check_draft(ids) < len(ids) or not all(
            map(advance, ids)
        ):
            return None
        return constraint, compiled, ids

    def steps(self, rows, prompt_length=SHORT_PROMPT):
        """Microseconds of each step, for tokenseam and for XGrammar."""
        constraints, compiled, outputs = map(list, zip(*rows, strict=True))
        prompts = torch.randint(64, 90, (len(rows), prompt_length))
        ids = torch.cat([prompts, torch.tensor(outputs)], dim=1)
        logits = torch.randn(len(rows), SIZE)
        scores = logits.clone()
        processors = LogitsProcessor(self.tok, constraints), XgrammarProcessor(compiled)
        times = [], []
        for length in range(prompt_length, ids.shape[1]):
            so_far = ids[:, :length].clone()
            for processor, own in zip(processors, times, strict=True):
                scores.copy_(logits)
                began = time.thread_time()
                masked = processor(so_far, scores)
                own.append((time.thread_time() - began) * 1e6)
                if masked.gather(1, ids[:, length : length + 1]).isinf().any():
                    raise ValueError(f"{type(processor)} masks a valid token")
        return times


def real_rows(pair, count):
    rows = []
    for _, schema, tests in load_cases(0, 8 * count):
        ids = next((ids for is_valid, ids in tests if is_valid and len(ids) >= STEPS), None)
        if ids and len(schema) < 4000 and (row := pair.row(json.loads(schema), ids[:STEPS])):
            rows.append(row)
        if len(rows) == count:
            break
    return rows


def summary(name, ours, theirs):
    means, medians = (fmean(ours), fmean(theirs)), (median(ours), median(theirs))
    return name, *means, means[1] / means[0], *medians, medians[1] / medians[0]


def main():
    pair = Pair()
    rows = real_rows(pair, SCHEMAS + 1)
    pair.forget(first := rows.pop())
    singles = [pair.steps([row]) for row in rows]
    ours, theirs = ([step for times in singles for step in times[at]] for at in (0, 1))
    results = [summary("batch 1", ours, theirs)]
    pair.forget(first)
    results.append(summary(f"batch {SCHEMAS}, a schema each", *pair.steps(rows)))
    record = {"id": 1234, "note": "Delivered on time, as the customer had asked.", "paid": True}
    kinds = {"id": {"type": "integer"}, "note": {"type": "string"}, "paid": {"type": "boolean"}}
    item = {"type": "object", "properties": kinds, "required": [*kinds]}
    ids = llama_encoding().encode_ordinary(json.dumps([record] * LONG_OUTPUT))[:LONG_OUTPUT]
    constraint, compiled, _ = pair.row({"type": "array", "items": item}, ids)
    ours, theirs = pair.steps([(constraint, compiled, ids)])
    for start in 64, LONG_OUTPUT - 512:
        span = slice(start, start + 512)
        results.append(summary(f"batch 1, from token {start:,}", ours[span], theirs[span]))
    for length in SHORT_PROMPT, LONG_OUTPUT:
        ours, theirs = pair.steps([(constraint, compiled, ids[:STEPS])] * SCHEMAS, length)
        name = f"batch {SCHEMAS}, one schema, prompts of {length:,}"
        results.append(summary(name, ours, theirs))
    prose = (corpus() / "text/udhr/eng.txt").read_text(encoding="utf-8")
    ids = llama_encoding().encode_ordinary(json.dumps(" ".join(prose.split())))[:512]
    text = pair.row({"type": "string"}, ids)
    results.append(summary("batch 1, all inside one string", *pair.steps([text])))
    rows = [(*text[:2], ids[:STEPS])] * SCHEMAS
    results.append(summary(f"batch {SCHEMAS}, all inside one string", *pair.steps(rows)))
    print("One step of a logits processor, the first included, in µs:\n")
    table(["", "mean", "XGrammar", "ratio", "median", "XGrammar", "ratio"], results)


if __name__ == "__main__":
    main()
