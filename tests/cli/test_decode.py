import os
import random
import shlex
import signal
import subprocess
import sys
from functools import partial

import pytest

import tokenseam as ts
from tests.cli.running import COMMAND, run, start
from tokenseam.cli.decode import _batches

GPT2 = "openai-community/gpt2"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")


def test_ids_as_arguments(capfd):
    assert run(capfd, "decode", GPT2, "[505,", 50256, "734]") == (0, "one two", "")
    assert run(capfd, "decode", GPT2, "505 50256 734", "--stop-at-eos")[1] == "one"
    assert run(capfd, "decode", GPT2, "505 50256", "--keep-special")[1] == "one<|endoftext|>"
    assert run(capfd, "decode", GPT2, "505 44934 734", "--stop", "STOP")[1] == "one "


@pytest.mark.parametrize(
    ("word", "message"),
    [("60000", "id 60000 has no token"), ("1.5", "item 2, '1.5'"), ("\x1b[2J", r"\x1b")],
)
def test_text_is_printed_up_to_a_fault(word, message, capfd):
    status, output, errors = run(capfd, "decode", GPT2, 505, word, 734)
    assert (status, output) == (2, "one")
    assert message in errors and "\x1b" not in errors


def test_ids_may_arrive_in_any_chunks():
    rng = random.Random(0)
    for _ in range(200):
        ids = [rng.randrange(10 ** rng.randint(1, 6)) for _ in range(rng.randrange(6))]
        gap = rng.choice([" ", "\r\n", ", ", "\n\n", "\t"])
        data = (rng.choice(["", "\ufeff", "["]) + gap.join(map(str, ids))).encode()
        cuts = sorted(rng.choices(range(len(data) + 1), k=4))
        chunks = map(data.__getitem__, map(slice, [0, *cuts], [*cuts, None]))
        assert [token for batch in _batches(chunks) for token in batch] == ids


def test_an_endless_word_is_refused():
    with pytest.raises(ts.ArgumentError, match="not a token id"):
        list(_batches(iter(lambda: b"1", None)))


@posix_only
def test_it_streams_in_utf8_and_can_be_interrupted():
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"}
    # A shell's background jobs ignore the signal, and their children inherit that.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with start("decode", GPT2, "--stop", "わ", env=ascii_only, preexec_fn=listen) as process:
        process.stdin.write(b"163 113 224 ")
        process.stdin.flush()
        assert process.stdout.read(3).decode() == "終"
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        assert process.stderr.read() == b"tokenseam: interrupted\n"


@posix_only
def test_a_broken_pipe_is_quiet():
    with start("decode", GPT2) as process:
        process.stdout.close()
        assert process.communicate(b"505 734")[1] == b""
        assert process.returncode == 141


@posix_only
def test_a_terminal_gets_no_control_codes(capfd):
    ids = ts.load(GPT2).encode("a\x1b[2J\x9b\r")
    assert run(capfd, "decode", GPT2, *ids)[1] == "a\x1b[2J\x9b\r"
    screen, terminal = os.openpty()
    with start("decode", GPT2, *ids, stdout=terminal) as process:
        assert process.wait() == 0
    assert os.read(screen, 100) == rb"a\x1b[2J\x9b\x0d" + b"\r\n"
    os.close(screen)
    os.close(terminal)


def test_help_imports_nothing_heavy():
    program = "import sys; from tokenseam.cli.main import *; application(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "huggingface_hub", "rich", "torch", "tokenseam.tokenizer"} & set(modules)


@posix_only
@pytest.mark.parametrize(
    "words",
    [f"decode {GPT2} 505 >&-", f"inspect {GPT2} <&-", "decode gone.json 2>&-", "--version >&-"],
)
def test_a_closed_stream_is_bad_input(words):
    done = subprocess.run(f"{shlex.join(COMMAND)} {words}", shell=True, capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr == b"tokenseam: error: Bad file descriptor\n" * ("2>" not in words)
