from collections import Counter

import numpy as np
import pytest
import torch
import transformers

import tokenseam as ts
from tokenseam.generation.options import Options
from tokenseam.generation.sampling import Sampler


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p"),
    [(1.0, None, 1.0), (0.5, 5, 1.0), (2.0, None, 0.6), (0.9, 8, 0.8), (1.0, None, 1e-9)],
)
def test_frequencies_are_those_of_transformers_filters(temperature, top_k, top_p):
    logits = np.random.default_rng(1).normal(size=30).astype(np.float32)
    allowed = np.arange(0, 30, 2)
    scores = torch.full((1, 30), -torch.inf)
    scores[0, allowed] = torch.tensor(logits[allowed]) / temperature
    scores = transformers.TopKLogitsWarper(top_k or 30)(None, scores)
    expected = transformers.TopPLogitsWarper(top_p)(None, scores).softmax(1)[0].numpy()

    sampler = Sampler(Options(temperature=temperature, top_k=top_k, top_p=top_p, seed=0), 0)
    counts = Counter(sampler.pick(logits, allowed) for _ in range(4000))
    assert set(counts) == set(np.flatnonzero(expected))
    np.testing.assert_allclose([counts[token] / 4000 for token in range(30)], expected, atol=0.025)


@pytest.mark.parametrize("temperature", [0, 1e-300, 1, 1e300])
@pytest.mark.filterwarnings("error")
def test_extreme_logits(temperature):
    def pick(*logits):
        sampler = Sampler(Options(temperature=temperature, top_p=0.9), 0)
        return sampler.pick(np.array([np.nan, *logits], np.float32), np.arange(1, len(logits) + 1))

    assert pick(-np.inf, -3e38, -np.inf) == 2
    assert pick(1, np.inf) == 2
    with pytest.raises(ts.GenerationError, match="id 2 is NaN"):
        pick(1, np.nan)
    with pytest.raises(ts.GenerationError, match="-inf"):
        pick(-np.inf, -np.inf)
