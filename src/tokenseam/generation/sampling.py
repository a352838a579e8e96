"""Picks one token by its logit, and reports log-probabilities."""

import numpy as np
from numpy.typing import NDArray

from tokenseam.errors import GenerationError
from tokenseam.generation.backend import Logits
from tokenseam.generation.options import Options
from tokenseam.generation.result import TokenLogprob
from tokenseam.vocabulary import Kind, Vocabulary

Ids = NDArray[np.intp]


class Sampler:
    """Temperature, then top-k, then top-p, all among the allowed tokens alone."""

    def __init__(self, options: Options, row: int) -> None:
        self.temperature = options.temperature
        self.top_k = options.top_k
        self.top_p = options.top_p
        if self.temperature > 0:
            self.random = np.random.default_rng(
                None if options.seed is None else [options.seed, row]
            )

    def pick(self, logits: Logits, allowed: Ids) -> int:
        scores = logits[allowed]
        best = scores.argmax()  # the first NaN, if there is one
        if np.isnan(scores[best]):
            raise GenerationError(
                f"the model's logit for id {allowed[best]} is NaN; if it runs in float16, "
                "try bfloat16 or float32"
            )
        if scores[best] == -np.inf:
            raise GenerationError(
                f"the model gives each of the {len(allowed)} allowed tokens a logit of -inf"
            )
        if self.temperature == 0 or scores[best] == np.inf:
            return int(allowed[best])

        scores = scores.astype(np.float64) - scores[best]
        if self.top_k and self.top_k < len(scores):
            kept = np.argpartition(scores, -self.top_k)[-self.top_k :]
            allowed, scores = allowed[kept], scores[kept]
        with np.errstate(over="ignore", under="ignore"):
            weights = np.exp(scores / self.temperature)
        if self.top_p < 1:
            kept = _nucleus(weights, self.top_p)
            allowed, weights = allowed[kept], weights[kept]
        ends = weights.cumsum()
        # The point lies in (0, total], so it never falls on a token of no weight.
        return int(allowed[ends.searchsorted((1 - self.random.random()) * ends[-1])])


def _nucleus(weights: NDArray[np.float64], share: float) -> Ids:
    """The fewest of the heaviest places that have `share` of the weight."""
    total = weights.sum()
    # Those below this bound weigh less than the remainder even all together, so need no sorting.
    heavy = np.flatnonzero(weights >= min((1 - share) * total / len(weights), weights.max()))
    heavy = heavy[np.argsort(-weights[heavy])]
    return heavy[: weights[heavy].cumsum().searchsorted(share * total) + 1]


def logprob(vocabulary: Vocabulary, logits: Logits, token: int, top: int) -> TokenLogprob:
    """By the model's own distribution over the ids that have tokens, before any mask."""
    kinds = np.frombuffer(vocabulary.kinds, np.uint8)[: len(logits)]
    scores = np.where(kinds == Kind.MISSING, -np.inf, logits[: len(kinds)].astype(np.float64))
    if not np.isfinite(largest := scores.max()):
        raise GenerationError(f"a logit of the model is {largest}, so it has no probabilities")
    scores -= largest
    scores -= np.log(np.exp(scores).sum())

    def entry(token: int, others: tuple[TokenLogprob, ...] = ()) -> TokenLogprob:
        return TokenLogprob(token, vocabulary.token_bytes(token), float(scores[token]), others)

    top = min(top, int(np.isfinite(scores).sum()))
    likeliest = np.argpartition(scores, -top)[-top:].tolist() if top else []
    likeliest.sort(key=lambda other: (-scores[other], other))
    return entry(token, tuple(map(entry, likeliest)))
