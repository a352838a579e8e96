"""The files beside a tokenizer that name its BOS, end tokens, added tokens and chat template."""

import json
import os
from collections.abc import Iterator
from typing import Any

from tokenseam.errors import LoadError
from tokenseam.formats.draft import Draft
from tokenseam.formats.files import convert, read_bytes, reading
from tokenseam.formats.limits import MAX_CONFIG_BYTES
from tokenseam.spec import AddedToken, Claim, Framing
from tokenseam.vocabulary import Kind

TOKENIZER = "tokenizer_config.json"
SPECIAL = "special_tokens_map.json"
GENERATION = "generation_config.json"
MODEL = "config.json"
_ADDED = "added_tokens.json"
_TEMPLATE = "chat_template.jinja"
_PROCESSOR_TEMPLATE = "chat_template.json"
TEMPLATE_FOLDER = "additional_chat_templates"
_JSON_FILES = (TOKENIZER, SPECIAL, GENERATION, MODEL, _ADDED, _PROCESSOR_TEMPLATE)
FILE_NAMES = (*_JSON_FILES, _TEMPLATE)

_LISTS = ("additional_special_tokens", "extra_special_tokens")
_LLAMA_FAMILIES = {"llama", "mistral", "mixtral"}
_FAMILIES_WITH_BOS = {*_LLAMA_FAMILIES, "codellama", "gemma", "gemma2", "gemma3"}
T5_FAMILIES = {"t5", "mt5", "umt5", "longt5"}


class Config:
    """`files` has each JSON file's object by name; one that is missing is empty."""

    def __init__(self) -> None:
        self.files: dict[str, dict[str, Any]] = {name: {} for name in _JSON_FILES}
        self.templates: dict[str, str] = {}

    @classmethod
    def read(cls, folder: str, names: tuple[str, ...] = FILE_NAMES) -> "Config":
        config = cls()
        template_folder = os.path.join(folder, TEMPLATE_FOLDER)
        if _TEMPLATE in names and os.path.isdir(template_folder):
            found = [name for name in os.listdir(template_folder) if name.endswith(".jinja")]
            names += tuple(f"{TEMPLATE_FOLDER}/{name}" for name in sorted(found))
        for name in names:
            path = os.path.join(folder, name)
            if not os.path.isfile(path):
                continue
            with reading(name):
                text = read_bytes(path, MAX_CONFIG_BYTES).decode()
                if name in _JSON_FILES:
                    config.files[name] = _parse(text)
                else:
                    stem = os.path.basename(name).removesuffix(".jinja")
                    config.templates["default" if name == _TEMPLATE else stem] = text
        return config

    def setting(self, key: str, shape: Any, default: Any = None) -> Any:
        value = self.files[TOKENIZER].get(key)
        with reading(TOKENIZER):
            return default if value is None else convert(value, shape, key)

    @property
    def family(self) -> str:
        """The tokenizer class that transformers would use, such as "gpt2" or "xlmroberta"."""
        model = self.files[MODEL]
        name = self.setting("tokenizer_class", str) or model.get("tokenizer_class")
        name = str(name or model.get("model_type") or "").lower()
        return name.removesuffix("fast").removesuffix("tokenizer").replace("-", "").replace("_", "")

    def named(self) -> Iterator[tuple[str, str, Any]]:
        """The file, key and value of `bos_token` and its like, the one that counts first."""
        for name in (TOKENIZER, SPECIAL):
            fields = self.files[name]
            extra = fields.get("extra_special_tokens")
            for key, value in (fields | (extra if isinstance(extra, dict) else {})).items():
                if key.endswith("_token") and _content(value):
                    yield name, key, value

    def named_tokens(self) -> dict[str, str]:
        return {key: _content(value) for _, key, value in reversed(list(self.named()))}

    def special_spellings(self) -> list[str]:
        lists = [self.files[name].get(key) for name in (TOKENIZER, SPECIAL) for key in _LISTS]
        listed = [value for values in lists if isinstance(values, list) for value in values]
        return [*self.named_tokens().values(), *filter(None, map(_content, listed))]

    def added_tokens(self, *, skip: Any = ()) -> list[AddedToken]:
        """The tokens that are listed with their ids, but for the spellings in `skip`."""
        tokens = []
        special = set(self.special_spellings())  # special by being named, whatever their flags
        listed = self.setting("added_tokens_decoder", dict[str, dict[str, Any]], {})
        with reading(TOKENIZER):
            for key, fields in listed.items():
                if _content(fields) not in skip:
                    place = f"added_tokens_decoder.{key}"
                    token_id = int(key) if key.isdecimal() and len(key) < 19 else key
                    flag = {"special": True} if _content(fields) in special else {}
                    tokens.append(convert(fields | flag | {"id": token_id}, AddedToken, place))
        if not listed:
            with reading(_ADDED):
                ids = convert(self.files[_ADDED], dict[str, int], "$")
            for content, token_id in ids.items():
                is_special = content in special
                tokens.append(AddedToken(token_id, content, is_special, normalized=not is_special))
        return [token for token in tokens if token.content and token.content not in skip]

    def chat_templates(self) -> dict[str, str]:
        if self.templates:
            return self.templates
        name = TOKENIZER if self.files[TOKENIZER].get("chat_template") else _PROCESSOR_TEMPLATE
        with reading(name):
            shape = str | dict[str, str] | list[dict[str, str]] | None
            found = convert(self.files[name].get("chat_template"), shape, "chat_template")
        if isinstance(found, list):
            return {entry.get("name", ""): entry.get("template", "") for entry in found}
        return {"default": found} if isinstance(found, str) else found or {}

    def model_setting(self, key: str) -> Any:
        """A model that sees images or hears sound keeps its language model's settings apart."""
        model = self.files[MODEL]
        parts = [model.get(part) for part in ("text_config", "llm_config", "decoder")]
        found = (part.get(key) for part in (model, *parts) if isinstance(part, dict))
        return next((value for value in found if value is not None), None)


def _parse(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)  # Python wrote these files, so they may hold NaN and Infinity
    except ValueError as error:
        raise LoadError(f"it is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise LoadError("it is not a JSON object")
    return value


def _content(token: Any) -> str:
    content = token.get("content") if isinstance(token, dict) else token
    return content if isinstance(content, str) else ""


def add_listed_tokens(draft: Draft, config: Config) -> None:
    """Adds the tokens that the tokenizer's own file lacks. Where they disagree, that file wins."""
    for token in config.added_tokens(skip=draft.added):
        own_id = draft.find(token.content)
        is_new = own_id is None and not draft.has(token.id)
        if is_new or (own_id == token.id and token.special and draft.format != "tokenizer.json"):
            draft.add(token)
    for content in config.special_spellings() if draft.format == "sentencepiece" else ():
        own_id = draft.find(content)
        if own_id is not None and draft.kinds[own_id] == Kind.ADDED:  # a user-defined piece
            draft.add_control(own_id, content)


def frame(draft: Draft, config: Config) -> None:
    """For the formats that do not say what goes around a text. Call it after `configure`."""
    before, after = draft.framing.before, draft.framing.after
    add_bos = config.setting("add_bos_token", bool, config.family in _FAMILIES_WITH_BOS or None)
    add_eos = config.setting("add_eos_token", bool, config.family in T5_FAMILIES or None)
    eos_id = draft.find(draft.named_tokens.get("eos_token", ""))
    eos_id = min(draft.eos_ids, default=None) if eos_id is None else eos_id
    if add_bos is not None:
        before = (draft.bos_id,) if add_bos and draft.bos_id is not None else ()
    if add_eos is not None:
        after = (eos_id,) if add_eos and eos_id is not None else ()
    draft.framing = Framing(before, after, draft.framing.trims)


def configure(draft: Draft, config: Config) -> None:
    draft.named_tokens |= config.named_tokens()
    draft.chat_templates |= config.chat_templates()
    if draft.format == "sentencepiece" and draft.dummy_space and config.family in _LLAMA_FAMILIES:
        if not config.setting("add_prefix_space", bool, True):
            draft.chat_prepend_scheme = "never"
        elif not config.setting("legacy", bool, False):
            draft.chat_prepend_scheme = "first"
    size = config.model_setting("vocab_size")
    draft.logits_size = size if type(size) is int and size > 0 else None

    draft.bos_claims[:0] = _claims(draft, config, "bos_token")
    candidates = [claim.value for claim in draft.bos_claims]
    before = draft.framing.before
    named = (claim.value for claim in draft.bos_claims if _is_sound(draft, claim, config))
    draft.bos_id = next(named, None)
    if len(before) == 1:
        # An encoder opens a text with [CLS], or with a language's tag as NLLB does.
        is_tag = bool(draft.framing.after) and draft.bos_id is not None
        if before[0] in candidates or not (is_tag or draft.text(before[0]) == b"[CLS]"):
            draft.bos_id = before[0]

    draft.eos_claims[:0] = _claims(draft, config, "eos_token")
    draft.eos_ids |= {claim.value for claim in draft.eos_claims if _is_sound(draft, claim, config)}
    if (
        not draft.eos_ids
        and draft.framing.after
        and draft.text(draft.framing.after[-1]) != b"[SEP]"
    ):
        draft.eos_ids.add(draft.framing.after[-1])


def _claims(draft: Draft, config: Config, key: str) -> Iterator[Claim]:
    for name, named_key, value in config.named():
        if named_key == key:
            token_id = draft.find(_content(value))
            yield Claim(name, key, _content(value) if token_id is None else token_id)
    key += "_id"
    for name, value in (
        (GENERATION, config.files[GENERATION].get(key)),
        (MODEL, config.model_setting(key)),
    ):
        with reading(name):
            ids = convert(value, int | list[int] | None, key)
        for token_id in [ids] if isinstance(ids, int) else ids or ():
            yield Claim(name, key, token_id)


def _is_sound(draft: Draft, claim: Claim, config: Config) -> bool:
    """config.json often keeps its class's default ids, which fall on ordinary text."""
    if not isinstance(claim.value, int) or not draft.has(claim.value):
        return False
    is_overruled = config.files[GENERATION].get(claim.key) is not None or (
        claim.key.removesuffix("_id") in draft.named_tokens
    )
    return not (claim.file == MODEL and is_overruled and draft.kinds[claim.value] <= Kind.BYTE)
