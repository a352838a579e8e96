"""Uses an installed tokenseam as a newcomer would. It needs nothing else of the checkout.

python installed.py compiled|uncompiled [generate]
"""

import json
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import tokenseam as ts

GPT2 = "openai-community/gpt2"


def command(*arguments, status=0):
    program = Path(sysconfig.get_path("scripts"), "tokenseam")
    done = subprocess.run([program, *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done.stdout


def check_files(is_compiled):
    package = Path(ts.__file__).parent
    assert package.is_relative_to(sys.prefix), f"{package} is not the installed copy"
    assert (package / "py.typed").exists()
    declared = [path.relative_to(package.parent) for path in package.rglob("*.pxd")]
    assert declared
    for path in declared:
        origin = find_spec(".".join(path.with_suffix("").parts)).origin
        assert origin.endswith(".py") != is_compiled, origin
    for name in dir(ts):
        getattr(ts, name)


def check_library():
    tok = ts.load(GPT2)
    assert tok.encode("Hi 😊") == [17250, 30325, 232]
    assert tok.encode_batch_numpy(["Hi"])[0].tolist() == [17250]
    stream = tok.stream()
    assert [stream.push(token) for token in (163, 113, 224)] == ["", "", "終"]
    for constraint, text in [
        (ts.regex(r"\p{Han}+"), "終"),
        (ts.json_schema({"properties": {"a": {"type": "integer"}}}), '{"a": 1}'),
        (ts.grammar('%import common.INT\nstart: "(" start ")" | INT'), "((1))"),
        (ts.grammar('root ::= "a"+', syntax="gbnf"), "aaa"),
    ]:
        matcher = ts.Matcher(tok, constraint)
        for token in tok.encode(text):
            logits = np.zeros(len(tok), np.float32)
            matcher.apply(logits)
            assert logits[token] == 0 and logits.min() == -np.inf
            assert matcher.advance(token)
        assert matcher.is_complete
    chat = ts.load(tok, chat_template="{{ messages[0].content + eos_token }}")
    assert chat.encode_chat([{"role": "user", "content": "Hi"}]) == [17250, 50256]
    assert ts.load("google-t5/t5-small").encode("（a）", add_special=False) == [41, 9, 61]
    assert ts.load("google-bert/bert-base-uncased").encode("É") == [101, 1041, 102]


def check_commands(is_compiled):
    assert (
        command("--version") == f"tokenseam {ts.__version__}{' (uncompiled)' * (not is_compiled)}\n"
    )
    assert "decode" in command("--help")
    assert "--stop" in command("decode", "--help")
    assert command("decode", GPT2, "17250", "30325", "232") == "Hi 😊"
    assert command("encode", GPT2, "Hi").split() == ["17250"]
    command("decode", "missing.json", "1", status=2)
    command("decode", "--no-such-option", status=2)


def check_generation(can_generate):
    review = "Is this review positive or negative? Review: I loved it."
    arguments = "generate", "google/flan-t5-small", review, "--regex", "positive|negative"
    if can_generate:
        assert json.loads(command(*arguments, "--json"))["text"] == "positive"
    else:
        assert find_spec("torch") is None
        command(*arguments, status=2)


if __name__ == "__main__":
    check_files(sys.argv[1] == "compiled")
    check_library()
    check_commands(sys.argv[1] == "compiled")
    check_generation("generate" in sys.argv)
