"""Finds the back end for a model."""

import os
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

from tokenseam.errors import ArgumentError, LoadError
from tokenseam.formats.hub import cached_snapshot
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
    """A model from a hub id, a folder or a live transformers model.

    `tokenizer` is anything that `tokenseam.load` takes; by default it is the model's own.
    """
    if isinstance(source, (str, os.PathLike)):
        name = source = os.path.expanduser(os.fsdecode(source))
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
    return Model(_transformers(source, device, dtype, revision), tokenizer)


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
