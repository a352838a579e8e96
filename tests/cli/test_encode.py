import os
import subprocess

import numpy as np
import pytest

from tests import tokenizers
from tests.cli.running import run, start

TEXT = "Hello, 世界! It's 2,000 km 😊\r\n\n  to <|endoftext|> go. "


@pytest.fixture
def gpt2():
    return tokenizers.path("gpt2")


def line(ids):
    return " ".join(map(str, ids)) + "\n"


def test_an_argument(capfd, gpt2):
    assert run(capfd, "encode", gpt2, "終") == (0, "163 113 224\n", "")
    assert run(capfd, "encode", gpt2, "終", "--count") == (0, "3\n", "")
    assert run(capfd, "encode", gpt2, "") == (0, "\n", "")


def test_control_tokens(capfd):
    t5 = tokenizers.path("t5")
    assert run(capfd, "encode", t5, "good</s>", "--parse-special")[1] == "207 1 1\n"
    plain = run(capfd, "encode", t5, "good</s>", "--no-add-special")[1].split()
    assert plain[0] == "207" and "1" not in plain


@pytest.mark.parametrize("name", ["gpt2", "mistral", "t5"])
def test_a_long_file_gets_the_ids_of_its_whole_text(capfd, tmp_path, name):
    text = TEXT * 25_000
    (tmp_path / "in").write_bytes(text.encode())
    arguments = "encode", tokenizers.path(name), "-f", tmp_path / "in"
    ids = tokenizers.load(name).encode(text)
    assert run(capfd, *arguments, "-o", tmp_path / "out.NPY") == (0, "", "")
    saved = np.load(tmp_path / "out.NPY")
    assert saved.dtype == np.int32 and saved.tolist() == ids
    assert run(capfd, *arguments) == (0, line(ids), "")


def test_several_files(capfd, tmp_path, gpt2):
    first, second = tmp_path / "a", tmp_path / "b"
    first.write_bytes(b"\xef\xbb\xbfhello")
    second.write_bytes("終".encode())
    arguments = "encode", gpt2, "-f", first, "-f", second
    assert run(capfd, *arguments)[1] == "31373\n163 113 224\n"
    assert run(capfd, *arguments, "-c")[1] == f"1\t{first}\n3\t{second}\n4\ttotal\n"


def test_standard_input(gpt2):
    process = start("encode", gpt2)
    assert process.communicate(TEXT.encode())[0].decode() == line(
        tokenizers.load("gpt2").encode(TEXT)
    )


def test_bytes_that_are_not_utf8(capfd, tmp_path, gpt2):
    (tmp_path / "in").write_bytes(b"caf\xe9")
    arguments, encode = ("encode", gpt2, "-f", tmp_path / "in"), tokenizers.load("gpt2").encode
    status, _, message = run(capfd, *arguments)
    assert status == 2 and "in: byte E9 at offset 3" in message
    assert run(capfd, *arguments, "--bytes")[1] == line(encode(b"caf\xe9"))
    assert run(capfd, *arguments, "--errors", "replace")[1] == line(encode("caf\ufffd"))
    (tmp_path / "in").write_text("hello", encoding="utf-16")
    assert "UTF-16" in run(capfd, *arguments)[2]


def test_a_failure_leaves_the_old_output(capfd, tmp_path):
    (tmp_path / "out").write_text("old")
    arguments = "encode", tokenizers.path("smollm2"), "ab\x04", "-o", tmp_path / "out"
    status, _, message = run(capfd, *arguments)
    assert status == 2 and "position 2" in message and "--errors ignore" in message
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a", "-f", "in"], "not both"),
        (["-f", "in", "-o", "in"], "would replace the input"),
        (["-f", "missing"], "No such file"),
        (["-f", "."], "directory"),
        (["a", "-o", "no/out"], "no folder"),
        (["a", "-c", "-o", "out.npy"], "--count"),
    ],
)
def test_bad_arguments(capfd, tmp_path, monkeypatch, gpt2, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").write_text("kept")
    status, output, message = run(capfd, "encode", gpt2, *arguments)
    assert (status, output) == (2, "") and cause in message
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_a_file_name_as_text_gets_a_hint(capfd, gpt2):
    assert "--file" in run(capfd, "encode", gpt2, __file__)[2]


def test_a_terminal_gets_a_progress_bar(tmp_path, gpt2):
    pty = pytest.importorskip("pty")
    (tmp_path / "in").write_text(" a" * 1_000_000)
    screen, terminal = pty.openpty()
    process = start(
        *("encode", gpt2, "-c", "-f", tmp_path / "in"),
        stdin=subprocess.DEVNULL,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    )
    assert process.communicate()[0] == b"1000000\n"
    assert b"/2.0 MB" in os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
