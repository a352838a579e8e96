"""From what a user names (a file, a folder or a hub id) to the file that holds the tokenizer."""

import os
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import NamedTuple

from tokenseam.errors import ArgumentError, LoadError

# The first row that any file of a folder matches wins.
_PREFERENCE = (
    ("tokenizer.json",),
    ("tekken.json",),
    ("tokenizer.model",),
    ("tekken*.json", "*.tiktoken", "*.model", "*.model.v[0-9]*"),
    ("vocab.json", "encoder.json", "*-vocab.json"),
    ("vocab.txt", "*-vocab.txt"),
    ("*.gguf",),
)
_HOLDS_NO_TOKENIZER = re.compile(r"^\.|mmproj|-(?!00001)\d{5}-of-\d{5}\.gguf$")
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*(/[^\\:]+)?)?", re.ASCII)
_FILE_ENDINGS = (".json", ".model", ".gguf", ".txt", ".tiktoken")


class Location(NamedTuple):
    folder: str
    file: str | None  # None in a folder that has config files alone
    is_folder: bool  # the user named the folder, and so the whole model, not one file of it
    remote: str | None = None  # the path in HfFileSystem of a GGUF file that is not downloaded


def locate(source: "str | os.PathLike[str]", revision: str | None) -> Location:
    path = os.path.expanduser(source)
    if revision is not None and os.path.exists(path):
        raise ArgumentError(f"revision= is for hub ids, and {path!r} is a local file or folder")
    if os.path.isdir(path):
        return Location(path, choose_file(os.listdir(path)), True)
    if os.path.exists(path):
        return Location(*os.path.split(path), False)
    parts = path.split("/")
    if (
        isinstance(source, str)
        and _HUB_ID.fullmatch(path)
        and ".." not in parts
        and not "/".join(parts[:2]).lower().endswith(_FILE_ENDINGS)
    ):
        from tokenseam.formats.hub import fetch

        return fetch("/".join(parts[:2]), "/".join(parts[2:]).rstrip("/"), revision or "main")
    raise LoadError("there is no such file or folder, and it is not a hub id like owner/name")


def choose_file(names: Collection[str]) -> str | None:
    usable = [name for name in names if not _HOLDS_NO_TOKENIZER.search(name.lower())]
    for row in _PREFERENCE:
        found = sorted(name for name in usable if any(fnmatchcase(name.lower(), p) for p in row))
        if len(found) > 1:
            shown = ", ".join(found[:6]) + ", ..." * (len(found) > 6)
            raise LoadError(f"it has several tokenizer files ({shown}); add one's name after a /")
        if found:
            return found[0]
    return None


def partner_of(name: str) -> str:
    """The merges of a JSON vocabulary, and the other way round."""
    for pair in (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe")):
        for own, other in (pair, pair[::-1]):
            if name.lower().endswith(own):
                return name[: -len(own)] + other
    return "merges.txt" if name.lower().endswith(".json") else "vocab.json"
