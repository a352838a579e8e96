import json
import os

import pytest

import tokenseam as ts
from tests.audit import small
from tests.cli.running import run, start
from tests.formats.samples import gguf_file, write


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "model", tokenizer_json=small.document())


def on_a_terminal(stream, *arguments):
    pty = pytest.importorskip("pty")
    reader, writer = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"}
    with start(*arguments, **{stream: writer}, env=environment) as process:
        os.close(writer)
        shown = b""
        try:
            while chunk := os.read(reader, 4096):
                shown += chunk
        except OSError:  # how Linux says that the other end has closed
            pass
        os.close(reader)
        assert process.wait() == 0
    return shown


def test_inspect(capfd, folder, tmp_path):
    status, out, _ = run(capfd, "inspect", folder, "the é\x1b")
    assert status == 0 and "é[1/2]" in out and "\x1b" not in out
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbf the")
    _, out, _ = run(capfd, "inspect", folder, "--file", tmp_path / "a.txt", "--json")
    assert json.loads(out)["tokens"] == [
        {"id": 262, "bytes": "20746865", "text": " the", "start": 0, "end": 4}
        | {"kind": "normal", "split": []}
    ]
    assert run(capfd, "inspect", folder, "<", "--html")[1].startswith("<!doctype html>")
    assert run(capfd, "inspect", folder, "a", "--html", "--json")[0] == 2


def test_inspect_is_coloured_on_a_terminal(folder):
    shown = on_a_terminal("stdout", "inspect", folder, "a\x1b]0;title\x07")
    assert b"\x1b[38;5;16" in shown and b"\x1b]" not in shown and b"\x07" not in shown


def test_check_has_a_progress_bar_on_a_terminal(folder):
    shown = on_a_terminal("stderr", "check", folder)
    assert b"Checking" in shown and b"100%" in shown


def test_check(capfd, folder):
    write(folder, generation_config_json={"eos_token_id": 99999})
    status, out, err = run(capfd, "check", folder, "--json")
    report = json.loads(out)
    assert (status, err, report["ok"]) == (1, "", False)
    assert report["findings"][0]["code"] == "eos-missing"
    assert run(capfd, "check", folder / "absent.json")[0] == 2


def test_diff(capfd, folder, tmp_path):
    other = write(tmp_path, a_gguf=gguf_file(**small.gguf_keys(pre="qwen2"))) / "a.gguf"
    status, out, _ = run(capfd, "diff", folder, other)
    assert status == 1 and "Shortest input: " in out and "split it" in out
    status, out, _ = run(capfd, "diff", folder, other, "--b-pre-tokenizer", "gpt-2", "--json")
    assert status == 0 and json.loads(out)["same"] is True


def test_convert_to_ranks_and_compare_them(capfd, folder, tmp_path):
    out = tmp_path / "a.tiktoken"
    status, printed, _ = run(capfd, "convert", folder, out, "--json")
    result = json.loads(printed)
    assert status == 0 and result["special_tokens"] == {small.END: small.SIZE}
    status, _, err = run(capfd, "convert", folder, out)
    assert status == 2 and "--force" in err
    status, _, err = run(capfd, "diff", folder, out)
    assert status == 2 and "--b-pattern" in err
    write(tmp_path, special_json=result["special_tokens"])
    options = "--b-pattern", result["pattern"], "--b-special-tokens", tmp_path / "special.json"
    assert run(capfd, "diff", folder, out, *options)[0] == 0


def test_an_inexact_conversion_is_refused_or_exits_1(capfd, folder, tmp_path):
    write(folder, tokenizer_json=small.document(normalizer={"type": "NFC"}))
    status, _, err = run(capfd, "convert", folder, tmp_path / "a.gguf")
    assert status == 2 and "--inexact" in err and not (tmp_path / "a.gguf").exists()
    assert run(capfd, "convert", folder, tmp_path / "a.gguf", "--inexact")[0] == 1
    assert (tmp_path / "a.gguf").exists()


@pytest.mark.parametrize(
    ("command", "rest"),
    [
        ("encode", ["<e>", "--parse-special"]),
        ("inspect", ["<e>", "--parse-special"]),
        ("decode", [2000, "--keep-special"]),
        ("check", []),
    ],
)
def test_every_command_takes_what_a_rank_file_leaves_out(capfd, folder, command, rest):
    ranks = ts.convert(folder, folder / "a.tiktoken")
    status, _, err = run(capfd, command, ranks.path, *rest)
    assert status == 2 and "pass --pattern and --special-tokens as" in err
    write(folder, special_json={"<e>": 2000})
    options = "--pattern", ranks.pattern, "--special-tokens", folder / "special.json"
    status, out, _ = run(capfd, command, ranks.path, *rest, *options)
    assert status == 0 and any(sign in out for sign in ("2000", "<e>", "2,001 ids"))
