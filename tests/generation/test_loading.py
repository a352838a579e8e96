"""Which back end and which file a name leads to."""

import fnmatch

import huggingface_hub
import pytest

import tokenseam as ts
from tests import tokenizers
from tokenseam.formats.locate import Location
from tokenseam.generation import loading


def test_all_parts_of_a_gguf_model_are_fetched_and_no_other(monkeypatch, tmp_path):
    parts = ["q[4]/m-00001-of-00002.gguf", "q[4]/m-00002-of-00002.gguf"]
    fetched = []

    def download(repository, revision, allow_patterns):
        assert (repository, revision) == ("owner/name", "v1")
        fetched.extend(fnmatch.filter([*parts, "q4/m-00001-of-00002.gguf"], allow_patterns))
        return str(tmp_path)

    remote = Location("", "m-00001-of-00002.gguf", True, f"owner/name@0a1b/{parts[0]}")
    monkeypatch.setattr(loading, "locate", lambda name, revision: remote)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert loading._gguf_file("owner/name/q[4]", "v1") == str(tmp_path / parts[0])
    assert fetched == parts


def test_a_file_must_be_gguf():
    with pytest.raises(ts.LoadError, match=r"tokenizer\.json: it is no GGUF file"):
        ts.load_model(tokenizers.path("gpt2"))


def test_a_missing_engine_is_named(monkeypatch, tmp_path):
    (tmp_path / "model").write_bytes(b"GGUF")
    monkeypatch.setattr(loading, "find_spec", lambda name: None)
    for source, extra in (tmp_path / "model", "llama-cpp"), (tmp_path, "transformers"):
        with pytest.raises(ts.LoadError, match=f"`{extra}` extra"):
            ts.load_model(source, tokenizer=tokenizers.load("gpt2"))
