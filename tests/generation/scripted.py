"""Models whose logits a test writes, over real tokenizers."""

from functools import cache

import numpy as np

import tokenseam as ts

GPT2 = "openai-community/gpt2"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
T5 = "google/flan-t5-small"

tokenizer = cache(ts.load)


class Scripted:
    """`score(ids, logits)` fills in the logits that follow a row's ids, prompt included."""

    def __init__(self, score, logits_size, **traits):
        self.score = score
        self.logits_size = logits_size
        self.context_length, self.decoder_start, self.batch_size, self.pads = None, None, 4, True
        vars(self).update(traits)
        self.steps = 0
        self.batches = []

    def start(self, prompts, budget):
        self.batches.append(list(map(len, prompts)))
        return Session(self, [list(prompt) for prompt in prompts], budget)


class Session:
    def __init__(self, backend, rows, budget):
        self.backend, self.rows, self.budget = backend, rows, budget

    def step(self, ids):
        self.budget -= len(ids[0])
        assert len(set(map(len, ids))) == 1 and self.budget >= 0
        self.backend.steps += 1
        logits = np.zeros((len(self.rows), self.backend.logits_size), np.float32)
        for row, new, row_logits in zip(self.rows, ids, logits, strict=True):
            row += new
            self.backend.score(row, row_logits)
        return logits

    def keep(self, rows):
        self.rows = [self.rows[at] for at in rows]


def scripted(score, name=GPT2, **traits):
    tok = tokenizer(name) if isinstance(name, str) else name
    return ts.Model(Scripted(score, traits.pop("logits_size", len(tok)), **traits), tok)


def saying(script, name=GPT2, prompt_length=1, **traits):
    """A model that wants to say these ids, then to end."""
    tok = tokenizer(name) if isinstance(name, str) else name
    ids = tok.encode(script, add_special=False) if isinstance(script, str) else script

    def score(row, logits):
        at = len(row) - prompt_length
        logits[ids[at] if 0 <= at < len(ids) else min(tok.eos_ids)] = 20

    return scripted(score, tok, **traits)


def preferring(ids, name=GPT2, **traits):
    """A model that always likes these ids best, in this order."""

    def score(row, logits):
        logits[ids] = 20 + np.arange(len(ids))[::-1]

    return scripted(score, name, **traits)


def noisy(name=GPT2, liked=slice(0, 256), **traits):
    """A model whose logits are random, but fixed by all that it has read."""

    def score(row, logits):
        logits[:] = -30
        logits[liked] = np.random.default_rng(row).normal(size=len(logits[liked]))

    return scripted(score, name, **traits)
