import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tokenseam as ts
from tests.decoding import oracle
from tokenseam.decoding.decoder import Decoder
from tokenseam.decoding.stream import Stream
from tokenseam.vocabulary import Kind, Vocabulary

# Ids below 256 are their bytes.
START, END, CALL, THINK, GAP, WORD = range(256, 262)
VOCABULARY = Vocabulary.from_tokens(
    [*(bytes([byte]) for byte in range(256)), b"<s>", b"</s>", b"<call>", b"</think>", b"", b" hi"],
    [Kind.BYTE] * 256 + [Kind.CONTROL] * 3 + [Kind.MARKER, Kind.MISSING, Kind.NORMAL],
    eos_ids=[END],
    dummy_space=True,
)
DECODER = Decoder(VOCABULARY)
BAD_IDS = [-1, GAP, 262, 2**31, 2**32 + 97, 2**63, 2**64 + 97, -(2**70), 97.0, "a", None]


def pushed(ids, *arguments, **options):
    stream = Stream(DECODER, *arguments, **options)
    return [*map(stream.push, ids), stream.finish()], stream


def test_a_bad_byte_takes_nothing_back():
    assert pushed([0xC3, 0xA9, 0x80, 97])[0] == ["", "é", "\ufffd", "a", ""]


def test_bytes_that_no_more_can_finish_are_not_held():
    for start in b"\xed\xa0", b"\xe0\x80", b"\xf4\x90", b"\xf0\x8f":
        assert pushed(list(start))[0] == ["", "\ufffd\ufffd", ""]


def test_the_dummy_space_goes_only_at_the_start_of_a_text():
    assert pushed([START, WORD, WORD])[0] == ["", "hi", " hi", ""]
    assert pushed([WORD], [WORD])[0] == [" hi", ""]
    assert pushed([WORD], [WORD, END])[0] == ["hi", ""]
    assert pushed([WORD], [WORD], new_text=True)[0] == ["hi", ""]
    assert pushed([WORD], new_text=False)[0] == [" hi", ""]
    assert DECODER.decode([32, WORD]) == " hi"


def test_a_stop_is_text_until_min_tokens_have_come():
    pieces, stream = pushed(list(b"a\nbcd\ne"), stop="\n", min_tokens=5)
    assert "".join(pieces) == "a\nbcd"
    assert stream.stopped == ("stop", "\n", 6)


def test_a_marker_arrives_whole():
    assert pushed([*b"ok", THINK], stop="#####")[0] == ["o", "k", "</think>", ""]


def test_an_end_token_releases_what_was_held():
    pieces, stream = pushed([*b"a#", END, 98], stop="##")
    assert pieces == ["a", "", "#", "", ""]
    assert stream.stopped == ("eos", "</s>", 3)
    assert pushed([97, END, 98], ignore_eos=True, skip_special=False)[0] == ["a", "</s>", "b", ""]


def test_hidden_control_tokens_are_events():
    pieces, stream = pushed([*"é".encode(), CALL, *b"{}", THINK])
    assert "".join(pieces) == "é{}</think>"
    assert stream.events == [(CALL, "<call>", 1), (THINK, "</think>", 3)]


def test_a_stop_may_name_a_hidden_control_token():
    pieces, stream = pushed([*b"a<", CALL, 98], stop=["<call>"])
    assert "".join(pieces) == "a<"
    assert stream.stopped == ("stop", "<call>", 3)


def test_a_finished_stream_takes_no_more_ids():
    stream = pushed([97])[1]
    assert stream.finish() == ""
    with pytest.raises(ts.ArgumentError, match="finished"):
        stream.push(97)


def test_thousands_of_stops():
    rng = random.Random(0)
    alphabet = [chr(code) for code in range(0x4E00, 0x4E40)]
    stops = ["".join(rng.choices(alphabet, k=4)) for _ in range(3000)]
    text = "".join(rng.choices(alphabet, k=50_000))
    first = min(at for stop in stops if (at := text.find(stop)) >= 0)
    assert Stream(DECODER, stop=stops).extend(list(text.encode())) == text[:first]


def test_a_stream_keeps_no_history():
    stream, ids = Stream(DECODER, stop=["終わり", "ab"]), list("終わa ".encode()) * 500
    stream.extend(ids)
    tracemalloc.start()
    for _ in range(10):
        stream.extend(ids)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 2000


def test_threads_share_a_decoder():
    def run(seed):
        ids = random.Random(seed).choices(range(256), k=3000)
        stream = Stream(decoder)
        return stream.extend(ids) + stream.finish() == DECODER.decode(ids)

    decoder = Decoder(VOCABULARY)
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(run, range(16)))


@pytest.mark.parametrize(
    "form",
    [tuple, iter, np.array, lambda ids: np.array(ids, ">u2"), lambda ids: np.repeat(ids, 2)[::2]],
)
def test_ids_in_any_container(form):
    ids = [START, WORD, 0xC3, 0xA9]
    assert DECODER.decode(form(ids)) == "hié"
    assert DECODER.decode(list(form(ids))) == "hié"
    assert Stream(DECODER).extend(form(ids)) == "hié"
    assert "".join(pushed(form(ids[3:]), form(ids[:3]))[0]) == "é"
    assert DECODER.decode(form([])) == ""


def test_ids_in_a_tensor():
    ids = pytest.importorskip("torch").tensor([WORD, 0xC3, 0xA9])
    assert DECODER.decode(ids) == "hié"
    assert pushed(ids[2:], ids[:2])[0] == ["é", ""]


@pytest.mark.law
@pytest.mark.parametrize("bad", BAD_IDS)
def test_an_id_with_no_token_is_named(bad):
    stream = Stream(DECODER)
    calls = [DECODER.decode, DECODER.decode_bytes, stream.extend, lambda ids: Stream(DECODER, ids)]
    for call in *calls, lambda ids: stream.push(ids[1]):
        with pytest.raises(ts.TokenError, match=f"id {bad!r} .* 262 ids"):
            call([97, bad, 98])
    assert stream.tokens == 0


def test_a_bad_id_in_an_array_is_named():
    with pytest.raises(ts.TokenError, match="id -100 "):
        DECODER.decode(np.array([97, -100]))


def test_padding_after_the_end_is_not_read():
    assert Stream(DECODER).extend([97, END, -100]) == "a"


@pytest.mark.parametrize("ids", [5, "abc", b"abc", None, [[97]], np.zeros((2, 2), int)])
def test_what_is_not_a_row_of_ids(ids):
    with pytest.raises(ts.ArgumentError):
        DECODER.decode(ids)


@pytest.mark.parametrize(
    "options",
    [{"stop": stop} for stop in ("", [""], [5], 5, b"a", [["a"]], "\ud800")]
    + [{"min_tokens": count} for count in (-1, 1.5, "2", None)],
)
def test_bad_options(options):
    with pytest.raises(ts.ArgumentError):
        Stream(DECODER, **options)


def test_stops_have_a_limit():
    with pytest.raises(ts.LimitError):
        Stream(DECODER, stop="a" * 1_000_001)


def test_the_oracle_knows_every_unfinished_character():
    starts = {chr(code).encode()[:-1] for code in range(0x80, 0x110000, 64) if code >> 11 != 0x1B}
    starts |= {start[:length] for start in starts for length in (1, 2)}
    for start in starts:
        assert oracle.unfinished(start) == DECODER.unfinished_tail(list(start)) == start
