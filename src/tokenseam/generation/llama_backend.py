"""Runs GGUF models with llama.cpp, through the C interface that llama-cpp-python binds.

A context's memory is taken in full when it is made, and a model's trained length may need many
gigabytes. So a session has a context that just fits it, and the next one takes that over if it can.
"""

import ctypes
import os
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Final

import llama_cpp
import numpy as np

from tokenseam.errors import ArgumentError, GenerationError, LoadError
from tokenseam.generation.backend import Logits

SMALLEST_CONTEXT: Final = 512
_ERROR_LEVEL: Final = 4  # GGML_LOG_LEVEL_ERROR


class _Log(threading.local):
    errors: list[str] | None = None  # a list while this thread is inside one of our calls


_log = _Log()
_other_logger, _other_data = llama_cpp.llama_log_callback(), ctypes.c_void_p()
llama_cpp.llama_log_get(ctypes.byref(_other_logger), ctypes.byref(_other_data))


def _on_log(level: int, text: bytes, data: Any) -> None:
    if _log.errors is None:
        _other_logger(level, text, _other_data)
    elif level == _ERROR_LEVEL:
        _log.errors.append(text.decode(errors="replace").strip())


_logger = llama_cpp.llama_log_callback(_on_log)
llama_cpp.llama_log_set(_logger, None)


@contextmanager
def _quiet() -> Iterator[list[str]]:
    """Keeps llama.cpp's log off standard error, and collects the errors in it."""
    outer, errors = _log.errors, []  # type: ignore[var-annotated]
    _log.errors = errors
    try:
        yield errors
    finally:
        _log.errors = outer


def _first(errors: list[str]) -> str:
    return errors[0] if errors else "it gives no reason"


class _Handle:
    """Frees a pointer when it is dropped, and until then keeps what that depends on."""

    def __init__(self, pointer: Any, free: Any, needs: object = None) -> None:
        self.pointer = pointer
        weakref.finalize(self, self._free, free, pointer, needs)

    @staticmethod
    def _free(free: Any, pointer: Any, needs: object) -> None:
        with _quiet():
            free(pointer)


class LlamaBackend:
    batch_size = 1
    pads = False

    def __init__(self, model: _Handle, settings: Any, name: str) -> None:
        pointer = model.pointer
        self.model = model
        self.settings = settings
        vocabulary = llama_cpp.llama_model_get_vocab(pointer)
        self.logits_size: int = llama_cpp.llama_vocab_n_tokens(vocabulary)
        self.context_length: int | None = llama_cpp.llama_model_n_ctx_train(pointer) or None
        self.decoder_start: list[int] | None = None
        if llama_cpp.llama_model_has_encoder(pointer):
            first = llama_cpp.llama_model_decoder_start_token(pointer)
            self.decoder_start = [first if first >= 0 else llama_cpp.llama_vocab_bos(vocabulary)]
        self.spare: deque[_Handle] = deque(maxlen=1)  # the context of a session that has ended
        # Encoders, embedding models and diffusion models keep no memory of earlier tokens.
        context = self.context(1)
        if not llama_cpp.llama_get_memory(context.pointer):
            raise LoadError(f"{name} is not a model that generates text token by token")
        self.spare.append(context)

    def start(self, prompts: list[list[int]], budget: int) -> "LlamaSession":
        (prompt,) = prompts
        return LlamaSession(self, prompt, budget)

    def context(self, tokens: int) -> _Handle:
        """An empty context for at least so many tokens."""
        with suppress(IndexError):
            context = self.spare.pop()
            if llama_cpp.llama_n_ctx(context.pointer) >= tokens:
                llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(context.pointer), True)
                return context
            del context  # Its memory goes before more is taken.
        settings = type(self.settings).from_buffer_copy(self.settings)
        settings.n_ctx = max(tokens, SMALLEST_CONTEXT)
        if self.decoder_start is not None:  # An encoder reads its whole input at once.
            settings.n_batch = settings.n_ubatch = settings.n_ctx
        with _quiet() as errors:
            pointer = llama_cpp.llama_init_from_model(self.model.pointer, settings)
        if not pointer:
            raise GenerationError(
                f"llama.cpp cannot make a context of {settings.n_ctx:,} tokens "
                f"({_first(errors)}); lower max_tokens or shorten the prompt"
            )
        return _Handle(pointer, llama_cpp.llama_free, self.model)


class LlamaSession:
    def __init__(self, backend: LlamaBackend, prompt: list[int], budget: int) -> None:
        self.backend = backend
        start = backend.decoder_start
        self.unread = prompt if start is None else start
        self.context = backend.context(max(len(prompt), len(self.unread) + budget))
        weakref.finalize(self, backend.spare.append, self.context)
        if start is not None:
            self._run(llama_cpp.llama_encode, prompt)

    def step(self, ids: list[list[int]]) -> Logits:
        new, self.unread = self.unread + ids[0], []
        most = llama_cpp.llama_n_batch(self.context.pointer)
        for at in range(0, len(new), most):
            self._run(llama_cpp.llama_decode, new[at : at + most])
        logits = llama_cpp.llama_get_logits_ith(self.context.pointer, -1)
        return np.ctypeslib.as_array(logits, (1, self.backend.logits_size))

    def _run(self, function: Any, ids: list[int]) -> None:
        tokens = (llama_cpp.llama_token * len(ids))(*ids)
        with _quiet() as errors:
            status = function(self.context.pointer, llama_cpp.llama_batch_get_one(tokens, len(ids)))
        if status != 0:
            raise GenerationError(f"llama.cpp failed with status {status}: {_first(errors)}")

    def keep(self, rows: list[int]) -> None:
        """There is only one."""


def load(path: str, *, device: str | None, dtype: Any) -> LlamaBackend:
    if dtype is not None:
        raise ArgumentError("a GGUF file's weights keep their own type; leave dtype out")
    model_settings = llama_cpp.llama_model_default_params()
    with _quiet() as errors:
        llama_cpp.llama_backend_init()
        if device not in (None, "cpu", "gpu", "cuda", "mps"):
            raise ArgumentError(f"a GGUF model runs on the device 'cpu' or 'gpu', not {device!r}")
        if device not in (None, "cpu") and not llama_cpp.llama_supports_gpu_offload():
            raise LoadError(
                f"this build of llama-cpp-python cannot use the device {device!r}; "
                "install one with GPU support, or leave the device out"
            )
        model_settings.n_gpu_layers = 0 if device in (None, "cpu") else -1
        pointer = llama_cpp.llama_model_load_from_file(os.fsencode(path), model_settings)
    if not pointer:
        raise LoadError(f"llama.cpp cannot load {path}: {_first(errors)}")
    settings = llama_cpp.llama_context_default_params()
    # As llama-cpp-python has it: one token is bound by memory, and gains nothing from twin cores.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    settings.n_threads_batch = cores or 1
    settings.n_threads = max(settings.n_threads_batch // 2, 1)
    return LlamaBackend(_Handle(pointer, llama_cpp.llama_model_free), settings, path)
