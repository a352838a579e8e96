"""`generate` against transformers' own loop, the gain from forced text, and closing."""

import gzip
import json
import subprocess
import sys
from functools import partial

import jsonschema
import torch
import transformers

import tokenseam as ts
from benchmarks.report import corpus, seconds, table

T5 = "google/flan-t5-small"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVIEW = "Is this review positive or negative? Review: I loved it."
TOKENS = 16
METHODS = {"greedy": {}, "top-p": {"temperature": 0.8, "top_p": 0.9, "top_k": 0}}
OUTPUTS = 100
BUDGET = 64
LONG_KEYS = {
    "customer_account_identification_number": {"type": "integer", "minimum": 0, "maximum": 9999},
    "has_agreed_to_the_terms_and_conditions": {"type": "boolean"},
    "preferred_method_of_communication": {"enum": ["email", "telephone", "post"]},
}

transformers.logging.set_verbosity_error()


def race(*actions, rounds=3):
    times = [[seconds(action) for action in actions] for _ in range(rounds)]
    return [min(each) for each in zip(*times, strict=True)]


def loop_rows(name):
    model = ts.load_model(name)
    network, constraint = model.backend.model, ts.regex("[^e]*")
    ids = model.tokenizer.encode("Write a long story about a fox")

    def ours(options):
        model.generate(ids, constraint, min_tokens=TOKENS, max_tokens=TOKENS, **options)

    def theirs(options):
        lengths = {"min_new_tokens": TOKENS, "max_new_tokens": TOKENS}
        network.generate(torch.tensor([ids]), do_sample=bool(options), **lengths, **options)

    for method, options in (
        ("greedy", {}),
        ("top-p", {"temperature": 0.8, "top_p": 0.9, "top_k": 0}),
    ):
        mine, peer = race(partial(ours, options), partial(theirs, options), rounds=5)
        yield name, method, mine / TOKENS * 1e3, peer / TOKENS * 1e3, peer / mine


def forced_rows(model):
    schema = {"properties": LONG_KEYS, "required": [*LONG_KEYS], "additionalProperties": False}
    constraint = ts.json_schema({"type": "object"} | schema)
    chat = [{"role": "user", "content": f"Describe a customer in JSON: {', '.join(LONG_KEYS)}"}]
    results = {}

    def run(skip):
        results[skip] = model.generate(chat, constraint, skip_forced=skip)

    fast, slow = race(lambda: run(True), lambda: run(False), rounds=2)
    return [
        ("skipped", len(results[True].ids), fast, slow / fast),
        ("written by the model", len(results[False].ids), slow, 1.0),
    ]


def closing_row(model):
    """Takes the corpus's schemas in order, less those that are refused or cannot fit the budget."""
    schemas, constraints, passed_over = [], [], 0
    with gzip.open(corpus() / "schemas" / "maskbench.jsonl.gz") as lines:
        while len(schemas) < OUTPUTS:
            schema = json.loads(next(lines))["schema"]
            try:
                constraint = ts.json_schema(schema)
                ts.Matcher(model.tokenizer, constraint, max_tokens=BUDGET)
            except ts.Error:
                passed_over += 1
                continue
            schemas.append(schema)
            constraints.append(constraint)
    chat = [{"role": "system", "content": "Reply in JSON."}, {"role": "user", "content": "Go on."}]
    results = model.generate(
        [chat] * OUTPUTS, constraints, max_tokens=BUDGET, close=True, temperature=1.0, seed=0
    )
    valid = sum(map(validates, schemas, results))
    return f"{valid} of {OUTPUTS}", sum(result.narrowed for result in results), passed_over


def validates(schema, result):
    validator = jsonschema.validators.validator_for(schema)(schema)
    return result.complete and validator.is_valid(json.loads(result.text))


def cold_row():
    ours = ["-m", "tokenseam", "generate", T5, REVIEW]
    program = f"""
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
tokenizer = AutoTokenizer.from_pretrained({T5!r})
model = AutoModelForSeq2SeqLM.from_pretrained({T5!r})
print(tokenizer.decode(model.generate(**tokenizer({REVIEW!r}, return_tensors="pt"))[0]))
"""

    def run(*arguments):
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    mine, peer = race(
        lambda: run(*ours, "--regex", "positive|negative"), lambda: run("-c", program), rounds=2
    )
    return mine, peer, peer / mine


def main():
    print(f"{TOKENS} tokens, under `[^e]*` and under no constraint, in ms a token:\n")
    table(
        ["model", "method", "tokenseam", "transformers", "ratio"],
        [row for name in (T5, "openai-community/gpt2", SMOL) for row in loop_rows(name)],
    )
    print("A whole process that classifies one review, in seconds:\n")
    table(["tokenseam generate", "a transformers script", "ratio"], [cold_row()])
    model = ts.load_model(SMOL)
    print("A schema with long fixed keys, on SmolLM2:\n")
    table(["forced text", "tokens", "seconds", "ratio"], forced_rows(model))
    print(f"Outputs sampled from SmolLM2 and closed within {BUDGET} tokens, one a real schema:\n")
    table(["valid", "narrowed", "schemas passed over"], [closing_row(model)])


if __name__ == "__main__":
    main()
