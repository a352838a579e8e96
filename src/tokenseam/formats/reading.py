"""Tells a file's format from its content, and reads it with the config files beside it."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Raw

from tokenseam.errors import ArgumentError, LoadError
from tokenseam.formats.config import T5_FAMILIES, Config, add_listed_tokens, configure, frame
from tokenseam.formats.draft import Draft
from tokenseam.formats.files import parse_json, read_bytes, reading
from tokenseam.formats.locate import Location, partner_of

_JSON_OBJECT = re.compile(rb"\s*\{")
_RANK_LINE = re.compile(rb"\s*[A-Za-z0-9+/]+=*[ \t]+\d+[ \t]*(?:[\r\n]|$)")
_FIRST_ID = re.compile(rb'\s*\{\s*"(?:[^"\\]|\\.)*+"\s*:\s*\d')
_HAS_MODEL = re.compile(rb'"model"\s*:\s*\{')

# Their classes in transformers renumber a SentencePiece model's ids, or rewrite its input.
_REWORKING_FAMILIES = {
    *("albert", "barthez", "bartpho", "bigbird", "camembert", "debertav2", "fnet", "layoutxlm"),
    *("m2m100", "marian", "mbart", "mbart50", "mluke", "nllb", "pegasus", "plbart", "rembert"),
    *("seamlessm4t", "siglip", "speech2text", "xglm", "xlmprophetnet", "xlmroberta", "xlnet"),
}


class Options(NamedTuple):
    pattern: str | None = None
    special_tokens: Mapping[str, int] | None = None
    pre_tokenizer: str | None = None

    def check_use(self, format_name: str) -> None:
        for option, owner in zip(self._fields, ("tiktoken", "tiktoken", "gguf"), strict=True):
            if getattr(self, option) is not None and format_name != owner:
                raise ArgumentError(f"{option}= is for {owner} files, and this is {format_name}")


def read_location(location: Location, options: Options) -> Draft:
    if location.file is None:
        return _read_config_alone(Config.read(location.folder))
    path = os.path.join(location.folder, location.file)
    with reading(location.file if location.is_folder else ""):
        if location.remote or _is_gguf(path):
            from tokenseam.formats.gguf import read_gguf_file

            return read_gguf_file(path, location.remote, options.pre_tokenizer)
    config = Config.read(location.folder)
    with reading(location.file if location.is_folder else ""):
        draft = _read_content(read_bytes(path), location, config, options)
    if draft.format == "sentencepiece" and config.family in _REWORKING_FAMILIES:
        if location.is_folder:
            raise LoadError(
                f"a {config.family!r} model does not use the ids of {location.file} as they are, "
                "and there is no tokenizer.json; save one with transformers, or name "
                f"{location.file} itself for sentencepiece's own ids"
            )
        config = Config()
    return completed(draft, config, location.is_folder)


def completed(draft: Draft, config: Config, is_whole_model: bool) -> Draft:
    if is_whole_model or draft.format != "tokenizer.json":
        add_listed_tokens(draft, config)
    if is_whole_model and draft.format == "sentencepiece" and config.family in T5_FAMILIES:
        from tokenseam.formats.vocab_files import add_extra_ids

        add_extra_ids(draft, config.setting("extra_ids", int, 100), descending=True)
    configure(draft, config)
    if not draft.is_framed:
        frame(draft, config)
    return draft


def _is_gguf(path: str) -> bool:
    if not os.path.isfile(path):  # a pipe can be read only once
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"GGUF"


def _read_config_alone(config: Config) -> Draft:
    if config.family != "byt5":
        raise LoadError(
            "it has no tokenizer.json, tekken.json, SentencePiece model, rank file, vocab.json, "
            "vocab.txt or GGUF file; if the tokenizer has another name or is in a subfolder, add "
            "that after a /"
        )
    from tokenseam.formats.vocab_files import read_byt5

    return completed(read_byt5(config), config, True)


def _read_content(data: bytes, location: Location, config: Config, options: Options) -> Draft:
    if _starts_with_piece(data):
        from tokenseam.formats.sentencepiece import read_sentencepiece

        return read_sentencepiece(data)
    if _JSON_OBJECT.match(data):
        return _read_json(data, location, config)
    if _RANK_LINE.match(data):
        from tokenseam.formats.tiktoken import read_ranks

        return read_ranks(data, options.pattern, options.special_tokens, config)
    from tokenseam.formats import vocab_files

    if data.startswith(b"#version") or (location.file or "").lower().endswith("merges.txt"):
        return vocab_files.read_vocab_json(_read_partner(location), lambda: data, config)
    if b"\0" in data[:1024]:
        raise LoadError("it is no tokenizer: binary, but neither GGUF nor a SentencePiece model")
    if (location.file or "").lower().endswith(".json"):
        raise LoadError(f"it starts with {data[:20]!r}, and not with the {{ of a JSON tokenizer")
    return vocab_files.read_vocab_txt(data, config)


def _starts_with_piece(data: bytes) -> bool:
    """A SentencePiece model opens with a piece: a spelling, and then maybe a score or a type."""
    if len(data) < 5 or not data[0] == data[2] == 0x0A:
        return False
    rest = data[1] - data[3] - 2
    return rest == 0 or (rest > 0 and data[4 + data[3] : 5 + data[3]] in (b"\x15", b"\x18"))


def _read_json(data: bytes, location: Location, config: Config) -> Draft:
    """The likely shape is tried first, as even skipping a large file takes a while."""
    from tokenseam.formats.tokenizer_json import Document, read_tokenizer_json

    if b'"default_vocab_size"' not in data[:4096] and _HAS_MODEL.search(data):
        return read_tokenizer_json(parse_json(data, Document))
    if b'"token_bytes"' in data and b'"default_vocab_size"' in data:
        from tokenseam.formats.tekken import Tekken, read_tekken

        return read_tekken(parse_json(data, Tekken))
    parse_json(data, Raw)  # the scanner counts on well-formed JSON
    if not _FIRST_ID.match(data) or "config" in str(location.file):
        raise LoadError(
            "this JSON is not a tokenizer.json, tekken.json or vocab.json; "
            "if it is a config file, name its folder"
        )
    from tokenseam.formats.vocab_files import read_vocab_json

    return read_vocab_json(data, lambda: _read_partner(location), config)


def _read_partner(location: Location) -> bytes:
    name = partner_of(location.file or "")
    with reading(f"it needs {name} beside it"):
        return read_bytes(os.path.join(location.folder, name))
