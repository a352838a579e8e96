import io
import json

import pytest

import tokenseam as ts
from tests.cli.running import run
from tests.generation.scripted import SMOL, preferring, saying, tokenizer

SCHEMA = '{"type": "array",\n"items": {"type": "integer"}}\n'


@pytest.fixture
def generate(monkeypatch, capfd):
    def generate(model, *arguments):
        monkeypatch.setattr(ts, "load_model", lambda *_, **__: model)
        return run(capfd, "generate", "any", *arguments)

    return generate


def test_only_the_text_is_printed(generate):
    assert generate(saying("one two, three"), "a", "--stop", ",") == (0, "one two", "")
    assert generate(saying("dog"), "a", "--choice", "cat", "--choice", "dog")[1] == "dog"
    assert generate(saying("cat"), "a", "--regex", "cat|dog", "--ban", "cat")[1] == "dog"


def test_unfinished_output_exits_1(generate):
    arguments = preferring([505]), "a", "--max-tokens", 3
    status, output, errors = generate(*arguments, "--regex", "[a-z]+!")
    assert (status, output) == (1, "oneoneone") and "cut off" in errors
    status, output, errors = generate(*arguments, "--regex", "[a-z]+!", "--close")
    assert (status, output) == (0, "one!") and "steered" in errors
    status, output, errors = generate(*arguments)
    assert (status, output) == (0, "oneoneone") and "cut off" in errors


@pytest.mark.parametrize(
    ("name", "text"),
    [("s.json", SCHEMA), ("g.lark", 'start: "[" /[0-9]+/ "]"\n'), ("G.GBNF", 'root ::= "[12]"\n')],
)
def test_constraints_from_files(name, text, generate, tmp_path):
    path = tmp_path / name
    for saved in text, "\ufeff" + text.replace("\n", "\r\n\r\n"):
        path.write_bytes(saved.encode())
        option = "--schema" if name == "s.json" else "--grammar"
        assert generate(saying("[12]"), "a", option, path) == (0, "[12]", "")


def test_a_schema_that_cannot_be_enforced(generate, tmp_path):
    (tmp_path / "s").write_text('{"type": "array", "uniqueItems": true}')
    arguments = saying("[12]"), "a", "--schema", tmp_path / "s"
    status, _, errors = generate(*arguments)
    assert status == 2 and "--lenient" in errors
    status, output, errors = generate(*arguments, "--lenient", "--whitespace", "compact")
    assert (status, output) == (0, "[12]") and "uniqueItems" in errors


def test_json(generate, tmp_path):
    (tmp_path / "s").write_text(SCHEMA)
    record = json.loads(
        generate(saying("[12]"), "a", "--schema", tmp_path / "s", "--logprobs", 2)[1]
    )
    assert (record["text"], record["value"], record["finish_reason"]) == ("[12]", [12], "eos")
    assert b"".join(bytes(entry["bytes"]) for entry in record["logprobs"]) == b"[12]"
    assert len(record["logprobs"][0]["top"]) == 2


def test_chat_from_standard_input(generate, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("é?".encode())))
    record = json.loads(generate(saying("", SMOL), "-", "--system", "Be brief.", "--json")[1])
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "é?"}]
    assert record["prompt_tokens"] == len(tokenizer(SMOL).encode_chat(messages))


def test_a_control_token_in_the_prompt(generate):
    prompt = "a<|endoftext|>"
    status, _, errors = generate(saying(""), prompt)
    assert status == 2 and "--parse-special" in errors
    for option, count in ("--parse-special", 2), ("--no-parse-special", 8):
        assert (
            json.loads(generate(saying(""), prompt, option, "--json")[1])["prompt_tokens"] == count
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--regex", "a", "--choice", "b"], "one constraint"),
        (["--regex", "(a"], "column"),
        (["--schema", "absent.json"], "absent.json: No such file"),
        (["--temperature", "-1"], "temperature"),
        (["--stop", ""], "not empty"),
        (["--stop", "\udcff"], "--stop is not UTF-8"),
        (["--max-tokens", "many"], "--max-tokens"),
    ],
)
def test_bad_input_exits_2_before_a_model_loads(arguments, message, generate):
    status, output, errors = generate(None, "a", *arguments)
    assert (status, output) == (2, "") and message in errors
