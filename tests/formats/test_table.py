"""`Table` takes shortcuts to look strings up. They must give what a dict gives."""

import random

import pytest

from tokenseam.formats.table import table_of


def strings(rng, count):
    return [bytes(rng.choices(b"abc", k=rng.randrange(4))) for _ in range(count)]


@pytest.mark.law
@pytest.mark.parametrize("seed", range(30))
def test_a_table_agrees_with_a_dict(seed):
    rng = random.Random(seed)
    tokens = strings(rng, rng.randrange(1, 60))
    tokens = tokens if seed % 2 else sorted(set(tokens))
    numbers = {token: number for number, token in enumerate(tokens) if token}
    table = table_of(tokens)
    for string in strings(rng, 60):  # past the point where scanning gives way to the index
        assert table.find(string) == numbers.get(string)

    pairs = [(token[:at], token[at:]) for token in tokens + strings(rng, 5) for at in (1, 2)]
    triples = [[numbers.get(part) for part in (a, b, a + b)] for a, b in pairs]
    merges, left_out = table.merges(table_of(half for pair in pairs for half in pair))
    assert list(merges) == [number for triple in triples if None not in triple for number in triple]
    assert left_out == [number for number, triple in enumerate(triples) if None in triple]

    changes = {rng.randrange(70): string for string in strings(rng, 3)}
    padded = tokens + [b""] * (max(changes) + 1 - len(tokens))
    assert table.updated(changes).to_list() == [changes.get(*item) for item in enumerate(padded)]
