import random

import pytest

from tests.decoding import oracle
from tokenseam.decoding.decoder import Decoder
from tokenseam.decoding.stream import Stream

pytestmark = pytest.mark.law


@pytest.mark.parametrize("seed", range(4))
def test_decoding_is_the_joined_bytes_read_as_utf8(seed):
    rng = random.Random(seed)
    for _ in range(300):
        vocabulary = oracle.random_vocabulary(rng)
        decoder = Decoder(vocabulary)
        ids = rng.choices(range(len(vocabulary)), k=rng.choice([0, 1, 2, 5, 60]))
        ids = ids[:1] * 60 if rng.random() < 0.2 else ids
        for skip_special in True, False:
            data = oracle.join(vocabulary, ids, skip_special)
            assert decoder.decode_bytes(ids, skip_special) == data
            assert decoder.decode(ids, skip_special) == data.decode("utf-8", "replace")


@pytest.mark.parametrize("seed", range(4))
def test_streaming_is_decoding_in_any_chunks(seed):
    rng = random.Random(seed)
    reasons = set()
    for _ in range(60):
        vocabulary = oracle.random_vocabulary(rng)
        decoder = Decoder(vocabulary)  # Shared, so that later streams meet ready texts.
        for _ in range(10):
            reasons.add(check_one_stream(rng, vocabulary, decoder))
    assert reasons == {"stop", "eos", None}


def check_one_stream(rng, vocabulary, decoder):
    prompt, ids, other = (
        rng.choices(range(len(vocabulary)), k=rng.randrange(most)) for most in (4, 14, 9)
    )
    sample = decoder.decode(ids + other) + "ab"
    starts = rng.choices(range(len(sample)), k=rng.randrange(5))
    stops = [sample[at : at + rng.randint(1, 5)] + rng.choice(["", "", "b"]) for at in starts]
    accept = rng.choice([None, None, lambda text: len(text) % 3 == 0])
    options = {
        "include_stop": rng.random() < 0.3,
        "min_tokens": rng.choice([0, 0, 1, 5]),
        "skip_special": rng.random() < 0.7,
    }
    finals, stopped = oracle.stream(
        vocabulary, prompt, ids, stops, accept=accept or (lambda text: True), **options
    )
    stream = Stream(decoder, prompt, stops, accept_stop=accept, **options)
    text, count = "", 0
    while count < len(ids):
        chunk = ids[count : count + rng.choice([1, 1, 1, 2, 5])]
        text += stream.push(chunk[0]) if len(chunk) == 1 else stream.extend(chunk)
        count += len(chunk)
        assert text == finals[min(count, len(finals)) - 1]
        if rng.random() < 0.1:
            stream, left_behind = stream.fork(), stream
            left_behind.extend(other)
    assert text + stream.finish() == finals[-1]
    assert stream.stopped == stopped
    return stopped and stopped[0]
