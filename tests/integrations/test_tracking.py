"""Whatever an engine does to its rows, each gets the state of exactly its own ids."""

import random

import numpy as np
import pytest

from tokenseam.integrations.tracking import Tracker


class History:
    def __init__(self, owner, prompt, output=()):
        self.owner, self.prompt, self.output = owner, prompt.copy(), list(output)

    def push(self, token):
        self.output.append(token)

    def rollback(self, count):
        del self.output[-count:]

    def fork(self):
        return History(self.owner, self.prompt, self.output)


@pytest.mark.law
@pytest.mark.parametrize("seed", range(20))
def test_reordered_copied_and_shortened_rows(seed):
    rng = random.Random(seed)
    owners, share, length = rng.randint(1, 3), rng.randint(1, 4), rng.randint(0, 12)
    groups = [[rng.choices((0, 1), k=length) for _ in range(share)] for _ in range(owners)]
    tracker = Tracker(History, owners, length)
    for _ in range(80):
        rows = [row for group in groups for row in group]
        states = tracker.follow(np.array(rows, np.int64))
        for at, (row, state) in enumerate(zip(rows, states, strict=True)):
            assert (state.owner, state.prompt, state.output) == (
                at // share,
                row[:length],
                row[length:],
            )
        size = len(rows[0])
        kept = rng.randint(max(length, size - 5), size) if rng.random() < 0.1 else size
        added = rng.choice((0, 1)) if kept < size else rng.choice((1,) * 9 + (0, 3))
        # Rows mostly end alike, so that their last ids do not tell them apart.
        groups = [
            [
                (rng.choice(group) if rng.random() < 0.1 else row)[:kept]
                + rng.choices((0, 1), (12, 1), k=added)
                for row in group
            ]
            for group in groups
        ]


def test_a_usual_step_reads_only_the_last_columns():
    class Watched(np.ndarray):
        def tolist(self):
            sizes.append(self.size)
            return super().tolist()

    sizes = []
    ids = np.random.default_rng(0).integers(9, size=(4, 5000)).view(Watched)
    tracker = Tracker(History, prompt_length=4990)
    for length in range(4990, 5001):
        tracker.follow(ids[:, :length])
    assert len(sizes) == 11 and max(sizes[1:]) < 50


def test_without_a_prompt_length_unrelated_ids_start_anew():
    tracker = Tracker(History)
    steps = [[1, 2], [1, 2, 3], [1, 2, 3, 4], [1, 2, 5], [1, 2], [1, 2, 7, 8], [9]]
    outputs = [tracker.follow(np.array([ids]))[0].output.copy() for ids in steps]
    assert outputs == [[], [3], [3, 4], [5], [], [], []]
