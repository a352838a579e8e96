"""Finds the back end for a model."""

import glob
import os
import re
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

from tokenseam.errors import ArgumentError, LoadError
from tokenseam.formats.files import reading
from tokenseam.formats.hub import cached_snapshot
from tokenseam.formats.locate import locate
from tokenseam.generation.backend import Backend
from tokenseam.generation.model import Model
from tokenseam.loading import load
from tokenseam.tokenizer import Tokenizer


def load_model(
    source: Any,
    *,
    tokenizer: Any = None,
    eos_ids: Iterable[int] | None = None,
    device: str | None = None,
    dtype: Any = None,
    revision: str | None = None,
) -> Model:
    """A model from a hub id, a folder, a GGUF file, or a live transformers model.

    `tokenizer` is anything that `tokenseam.load` takes; by default it is the model's own.
    """
    if isinstance(source, (str, os.PathLike)):
        name = source = os.path.expanduser(os.fsdecode(source))
        if (file := _gguf_file(name, revision)) is not None:
            name = source = file
            revision = None
    elif hasattr(source, "can_generate"):
        name = source.name_or_path
        if device or dtype or revision:
            raise ArgumentError("device, dtype and revision are for a model that is to be loaded")
        if tokenizer is None and not name:
            raise ArgumentError("this model does not say where it came from; pass tokenizer=")
    else:
        raise ArgumentError(
            f"a model is a hub id, a path or a transformers model, not {type(source).__name__}"
        )
    # The tokenizer comes first, as it fails in a moment where the model would take seconds.
    if tokenizer is None:
        tokenizer = load(name, eos_ids=eos_ids, revision=revision)
        if name is source and not os.path.exists(name):
            # The weights come from the tokenizer's commit, and need no network once cached.
            snapshot = cached_snapshot(name, revision or "main")
            revision = snapshot.name if snapshot else revision
    elif not isinstance(tokenizer, Tokenizer) or eos_ids is not None:
        tokenizer = load(tokenizer, eos_ids=eos_ids)
    if name is source and os.path.isfile(name):
        return Model(_llama_cpp(source, device, dtype), tokenizer)
    return Model(_transformers(source, device, dtype, revision), tokenizer)


def _gguf_file(name: str, revision: str | None) -> str | None:
    """The GGUF file that a name stands for, fetched if it is on the hub."""
    if os.path.isfile(name):
        with reading(name), open(name, "rb") as file:
            if file.read(4) != b"GGUF":
                raise LoadError("it is no GGUF file; for any other model, name its folder")
        return name
    try:
        location = locate(name, revision)
    except LoadError:
        return None  # Loading will say why, or finds weights for a tokenizer that was given.
    if not (location.file or "").lower().endswith(".gguf"):
        return None
    if location.remote is None:
        return os.path.join(location.folder, location.file or "")
    from huggingface_hub import snapshot_download

    repository, path = re.split(r"@\w+/", location.remote, maxsplit=1)
    shards = re.sub(r"-00001-of-", "-*-of-", glob.escape(path))
    try:
        folder = snapshot_download(repository, revision=revision, allow_patterns=shards)
    except Exception as error:  # The client lets its HTTP library's own classes through.
        raise LoadError(f"cannot fetch {name}: {error}") from error
    return os.path.join(folder, path)


def _llama_cpp(source: str, device: str | None, dtype: Any) -> Backend:
    if not find_spec("llama_cpp"):
        raise LoadError(
            "running a GGUF model needs llama-cpp-python; "
            "install tokenseam with its `llama-cpp` extra"
        )
    from tokenseam.generation import llama_backend

    return llama_backend.load(source, device=device, dtype=dtype)


def _transformers(source: Any, device: str | None, dtype: Any, revision: str | None) -> Backend:
    if not (find_spec("torch") and find_spec("transformers")):
        raise LoadError(
            "running this model needs torch and transformers; "
            "install tokenseam with its `transformers` extra"
        )
    from tokenseam.generation import transformers_backend

    if isinstance(source, str):
        source = transformers_backend.load(source, device=device, dtype=dtype, revision=revision)
    return transformers_backend.TransformersBackend(source)
