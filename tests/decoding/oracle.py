"""Slow, obvious decoding, and small vocabularies that are dense in hard cases."""

from tokenseam.vocabulary import Kind, Vocabulary

# Every start of a character, one for each range of lead and second bytes.
ENDINGS = [b"\x80", b"\xa0", b"\x80\x80", b"\xa0\x80", b"\x80\x80\x80", b"\xa0\x80\x80"]
FRAGMENTS = [text.encode() for text in ("a", "b", " ", " ", "\n", "é", "終", "😊", "\ufffd", "š")]
FRAGMENTS += [bytes([byte]) for byte in bytes.fromhex("808f909fa0bfc0c2e0e7edeff0f4f5ff")]
FRAGMENTS += [b"\xe7\xb5", b"\x82", b"\xf0\x9f", b"\x98\x8a", b"\xc3", b"\xa9"]


def random_vocabulary(rng):
    pool = FRAGMENTS if rng.random() < 0.6 else FRAGMENTS[:4]
    tokens = [b"".join(rng.choices(pool, k=rng.choice([0, 1, 1, 1, 2, 3, 12]))) for _ in range(20)]
    kinds = [Kind.NORMAL] * 20 + [Kind.CONTROL, Kind.CONTROL, Kind.MARKER, Kind.UNKNOWN]
    return Vocabulary.from_tokens(
        [*tokens, b"<s>", b"</s>", b"<think>", b"<unk>"],
        kinds,
        eos_ids=rng.choice([(), (21,), (21, 22), (3,)]),
        dummy_space=rng.random() < 0.5,
    )


def join(vocabulary, ids, skip_special=True, new_text=True):
    shown = [t for t in ids if not (skip_special and vocabulary.kinds[t] == Kind.CONTROL)]
    data = b"".join(map(vocabulary.token_bytes, shown))
    return data.removeprefix(b" ") if new_text and vocabulary.dummy_space else data


def unfinished(data):
    for tail in data[-3:], data[-2:], data[-1:]:
        for ending in ENDINGS:
            text = (tail + ending).decode(errors="surrogateescape")
            if tail and len(text) == 1:
                return tail
    return b""


def stream(vocabulary, prompt, ids, stops, include_stop, min_tokens, skip_special, accept):
    """All text that is final after each id and after the end, and how the stream stopped."""
    new_text = not prompt or vocabulary.kinds[prompt[-1]] == Kind.CONTROL
    carried = b"" if new_text else unfinished(join(vocabulary, prompt))
    finals, searched = [], 0
    for step in range(1, len(ids) + 2):
        count = min(step, len(ids))
        eos = min_tokens < step <= len(ids) and ids[step - 1] in vocabulary.eos_ids
        last = eos or step > len(ids)
        data = carried + join(vocabulary, ids[: count - eos], skip_special, new_text)
        text = data.removesuffix(b"" if last else unfinished(data)).decode(errors="replace")
        for end in range(searched + 1, len(text) + 1) if count > min_tokens else ():
            for stop in sorted(stops, key=len, reverse=True):
                kept = text[: end if include_stop else end - len(stop)]
                if text[:end].endswith(stop) and accept(kept):
                    return [*finals, kept], ("stop", stop, count)
        searched = len(text)
        if last:
            spelling = eos and vocabulary.token_bytes(ids[step - 1]).decode(errors="replace")
            return [*finals, text], ("eos", spelling, count) if eos else None
        held = [n for stop in stops for n in range(len(stop)) if text.endswith(stop[:n])]
        finals.append(text[: len(text) - max(held, default=0)])
