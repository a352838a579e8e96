"""Runs causal and encoder-decoder models with transformers."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from transformers.utils import logging

from tokenseam.errors import ArgumentError, GenerationError, LoadError
from tokenseam.generation.backend import Logits


class TransformersBackend:
    batch_size = 32

    def __init__(self, model: Any) -> None:
        config = model.config
        if not model.can_generate() or model.main_input_name != "input_ids":
            raise LoadError(f"{type(model).__name__} does not generate text from text")
        self.model = model.eval()
        self.parameters = frozenset(inspect.signature(model.forward).parameters)
        decoder = config.get_text_config(decoder=True)
        head = model.get_output_embeddings()
        self.logits_size: int = getattr(head, "out_features", None) or decoder.vocab_size
        self.context_length = _context_length(decoder)
        self.decoder_start = _decoder_start(model) if config.is_encoder_decoder else None
        self.pads = config.is_encoder_decoder or "position_ids" in self.parameters

    def start(self, prompts: list[list[int]], budget: int) -> "TransformersSession":
        return TransformersSession(self, prompts)


def _context_length(config: Any) -> int | None:
    length = getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", 0)
    scaling = getattr(config, "rope_parameters", None) or {}
    if scaling.get("rope_type") in ("yarn", "dynamic"):  # These stretch the trained length.
        trained = scaling.get("original_max_position_embeddings", length)
        length = max(length, int(trained * (scaling.get("factor") or 1)))
    return length if length > 0 else None


def _decoder_start(model: Any) -> list[int]:
    settings = model.generation_config
    first = settings.decoder_start_token_id
    first = settings.bos_token_id if first is None else first
    if not isinstance(first, int):
        raise LoadError("the model names no decoder_start_token_id; set one in its configuration")
    forced = settings.forced_bos_token_id
    return [first] if forced is None else [first, forced]


class TransformersSession:
    def __init__(self, backend: TransformersBackend, prompts: list[list[int]]) -> None:
        self.model = model = backend.model
        self.backend = backend
        self.cache: Any = None
        self.encoded: Any = None
        self.read = 0  # how many of `ids` the cache holds
        width = max(map(len, prompts))
        gaps = [[0] * (width - len(prompt)) for prompt in prompts]
        start = backend.decoder_start
        # A decoder's rows must end together, and an encoder's must start together.
        sides = (gaps, prompts) if start is None else (prompts, gaps)
        self.ids = self._tensor([left + right for left, right in zip(*sides, strict=True)])
        lengths = self._tensor([[len(prompt)] for prompt in prompts])
        self.mask = (torch.arange(width, device=model.device) < lengths).long()
        # A mask that hides nothing only slows attention down.
        self.needs_mask = start is not None or any(gaps)
        if start is None:
            self.mask = self.mask.flip(1)
        else:
            with _running():
                encoder = model.get_encoder()
                self.encoded = encoder(input_ids=self.ids, attention_mask=self.mask)
            self.ids = self._tensor([start] * len(prompts))

    def _tensor(self, rows: list[Any]) -> Any:
        return torch.tensor(rows, dtype=torch.long, device=self.model.device)

    def step(self, ids: list[list[int]]) -> Logits:
        # Given several tokens at once, Mamba's layers forget the state that they had.
        if len(ids[0]) > 1 and _is_recurrent(self.cache):
            for at in range(len(ids[0]) - 1):
                self.step([[row[at]] for row in ids])
            ids = [row[-1:] for row in ids]
        with _running():
            new = self._tensor(ids)
            self.ids = torch.cat([self.ids, new], dim=1)
            options: dict[str, Any] = {}
            if self.encoded is not None:
                options["encoder_outputs"] = self.encoded
            else:
                self.mask = torch.cat([self.mask, torch.ones_like(new)], dim=1)
                if "position_ids" in self.backend.parameters:
                    options["position_ids"] = (self.mask.cumsum(1) - 1).clamp(min=0)
            if "logits_to_keep" in self.backend.parameters:
                options["logits_to_keep"] = 1
            inputs = self.model.prepare_inputs_for_generation(
                self.ids,
                next_sequence_length=self.ids.shape[1] - self.read,
                cache=self.cache,
                attention_mask=self.mask if self.needs_mask else None,
                is_first_iteration=self.read == 0,
                use_cache=True,
                **options,
            )
            output = self.model(**inputs, return_dict=True)
            self.cache = output.get("cache")
            # A model with no cache reads everything again.
            self.read = 0 if self.cache is None else self.ids.shape[1]
            logits: Logits = output.logits[:, -1].to("cpu", torch.float32).numpy()
        return logits

    def keep(self, rows: list[int]) -> None:
        with _running():
            kept = self._tensor(rows)
            self.ids, self.mask = self.ids[kept], self.mask[kept]
            if self.encoded is not None:
                self.encoded.last_hidden_state = self.encoded.last_hidden_state[kept]
            if self.cache is not None:
                self.cache.reorder_cache(kept)


def _is_recurrent(cache: Any) -> bool:
    return any(hasattr(layer, "recurrent_states") for layer in getattr(cache, "layers", ()))


@contextmanager
def _running() -> Iterator[None]:
    try:
        with torch.inference_mode():
            yield
    except RuntimeError as error:  # Running out of memory is one.
        raise GenerationError(f"the model failed: {error}") from error


def load(source: str, *, device: str | None, dtype: Any, revision: str | None) -> Any:
    """A model from a hub id or a folder. Neither its code nor that in a pickle is run."""
    if isinstance(dtype, str) and not isinstance(getattr(torch, dtype, None), torch.dtype):
        raise ArgumentError(f"{dtype!r} is not a dtype; try float32, bfloat16 or float16")
    safe = {"trust_remote_code": False, "revision": revision or "main"}
    try:
        with _quiet():
            config = transformers.AutoConfig.from_pretrained(source, **safe)
            if config.is_encoder_decoder:
                loader = transformers.AutoModelForSeq2SeqLM
            else:
                loader = transformers.AutoModelForCausalLM
            # BERT and its kin have a causal class too, which is of use only if so trained.
            masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
            untrained = masked and not getattr(config, "is_decoder", False)
            if type(config) not in loader._model_mapping or (
                untrained and not config.is_encoder_decoder
            ):
                raise ValueError(f"a {config.model_type} model does not generate text from text")
            model, report = loader.from_pretrained(
                source,
                config=config,
                dtype=dtype or "auto",
                weights_only=True,
                output_loading_info=True,
                **safe,
            )
            model = model.to(device) if device else model
    except Exception as error:  # A damaged file can fail in any of many libraries, in any way.
        raise LoadError(f"cannot load the model {source}: {_reason(error)}") from error
    if missing := sorted(report["missing_keys"]):
        raise LoadError(
            f"{source} has no weights for {missing[0]} ({len(missing)} tensors in all), so its "
            "output would be random; use a checkpoint that was trained to generate text"
        )
    return model


def _reason(error: Exception) -> str:
    """Some of the libraries' messages advise switches that run the checkpoint's code."""
    if "trust_remote_code" in str(error):
        return (
            "it needs code of its own, which is never run; if you trust that code, "
            "load the model yourself and pass the object to load_model"
        )
    if "weights_only" in str(error):
        return "its pickle holds more than weights, or is damaged; use a safetensors checkpoint"
    return str(error) or type(error).__name__


@contextmanager
def _quiet() -> Iterator[None]:
    """No advice in the log, and progress bars only on a terminal."""
    verbosity = logging.get_verbosity()
    hide_bars = logging.is_progress_bar_enabled() and not (sys.stderr and sys.stderr.isatty())
    logging.set_verbosity_error()
    if hide_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if hide_bars:
            logging.enable_progress_bar()
