"""Checks that a tokenizer's files agree: on BOS, end tokens, sizes and the chat template."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Final

from tokenseam.audit.chats import ANSWER, FOLLOW_UP, QUESTION, chat_ids, encode_sample
from tokenseam.audit.display import counted, listed, quoted
from tokenseam.audit.findings import Finding, first_ids, has_token, named, spelled
from tokenseam.errors import Error
from tokenseam.spec import Claim, TokenizerSpec, WordPiece
from tokenseam.tokenizer import Tokenizer
from tokenseam.vocabulary import Kind, Vocabulary

# What these formats say is a default, which a model's config files rightly replace.
_DEFAULTS: Final = ("sentencepiece", "tiktoken", "tekken", "vocab.json", "vocab.txt")
_SPECIAL: Final = (Kind.MARKER, Kind.CONTROL, Kind.UNKNOWN)
_TAG: Final = re.compile(r"<[|｜][^\s<>|｜]{1,40}[|｜]>|</?s>|<(?:bos|eos|(?:start|end)_of_turn)>")
_STARTS: Final = re.compile(r"<s>|<bos>|<.(?:begin|start).?of.?(?:text|sentence).>")


def check_settings(spec: TokenizerSpec) -> Iterator[Finding]:
    origin = spec.provenance
    yield from _claims(spec, "bos", "BOS token", origin.bos_claims)
    yield from _claims(spec, "eos", "end token", origin.eos_claims)
    yield from _framing(spec)
    yield from _logits(spec)
    if origin.truncation:
        size = origin.truncation.get("max_length")
        yield Finding(
            "truncation",
            "fault",
            f"the file stores truncation, so `tokenizers` silently cuts texts at {size} tokens",
            f"truncation: {dict(origin.truncation)}",
            'Set "truncation" to null in tokenizer.json, and truncate where you call it.',
        )
    if origin.padding:
        message = (
            "the file stores padding, which `tokenizers` adds to the ids and tokenseam does not"
        )
        advice = 'Set "padding" to null in tokenizer.json, unless the model needs it.'
        yield Finding("padding", "note", message, f"padding: {dict(origin.padding)}", advice)
    if renumbered := origin.details.get("renumbered"):
        content, stated = next(iter(renumbered.items()))
        given = next(token.id for token in spec.added_tokens if token.content == content)
        yield Finding(
            "renumbered",
            "fault",
            counted(len(renumbered), "added token", "gets", "get") + " another id than is written",
            f"{quoted(content)} is written as {stated}, and `tokenizers` makes it {given}",
            "List such tokens in model.vocab too, with the ids that the model was trained on.",
            len(renumbered),
        )


def _said(table: Vocabulary, claims: Sequence[Claim]) -> str:
    return "\n".join(
        f"{claim.file}, {claim.key}: "
        + (named(table, claim.value) if isinstance(claim.value, int) else quoted(str(claim.value)))
        for claim in claims[:8]
    )


def _claims(
    spec: TokenizerSpec, code: str, role: str, claims: Sequence[Claim]
) -> Iterator[Finding]:
    table = spec.vocabulary
    claims = [claim for claim in claims if claim.file not in _DEFAULTS] or claims
    # A config says -1 for none. An encoder generates nothing, and its config often has stale ids.
    claims = [claim for claim in claims if claim.value not in (-1, 2**32 - 1)]
    level = "note" if isinstance(spec.model, WordPiece) else "fault"
    advice = f"Name the {role} that the model was trained with, in every file."

    def finding(detail: str, message: str, about: Sequence[Claim]) -> Finding:
        ids = first_ids({claim.value for claim in about if isinstance(claim.value, int)})
        return Finding(f"{code}-{detail}", level, message, _said(table, about), advice, ids=ids)  # type: ignore[arg-type]

    sound = [claim for claim in claims if has_token(table, claim.value)]
    if len(sound) < len(claims):
        absent = [claim for claim in claims if claim not in sound]
        yield finding("missing", f"the {role} is not in the vocabulary", absent)
    by_file: dict[str, set[int]] = {}
    for claim in sound:
        by_file.setdefault(claim.file, set()).add(claim.value)
    groups = by_file.values()
    if any(
        not first & second and not any(first | second <= both for both in groups)
        for first, second in combinations(groups, 2)
    ):
        yield finding("disagreement", f"the files disagree on the {role}", sound)
    elif plain := [
        claim
        for claim in sound
        if table.kinds[claim.value] <= Kind.BYTE
        and table.token_bytes(claim.value).strip(b"\n")
        and not _TAG.fullmatch(table.token_bytes(claim.value).decode(errors="replace"))
    ]:
        yield finding("is-text", f"the {role} is ordinary text", plain)
    elif any(first != second for first, second in combinations(groups, 2)):
        message = f"some files list more {role}s than others"
        advice = "Stop at all of them, as tok.eos_ids does."
        yield Finding(f"{code}-partial", "note", message, _said(table, sound), advice)


def _framing(spec: TokenizerSpec) -> Iterator[Finding]:
    table, before = spec.vocabulary, spec.framing.before
    claims = [c for c in spec.provenance.bos_claims if has_token(table, c.value)]
    example = f"the empty text encodes as {spelled(table, before + spec.framing.after)}"
    advice = "Correct the post-processor in tokenizer.json, or the file that names the token."
    if len(set(before)) < len(before):
        yield Finding(
            "bos-twice", "fault", "every text starts with BOS twice", example, advice, text=""
        )
    elif (
        len(before) == 1
        and claims
        and before[0] not in {claim.value for claim in claims}
        and not spec.framing.after  # an encoder's [CLS] or a language's tag is no BOS
    ):
        message = "every text starts with another token than the BOS that the files name"
        example += "\n" + _said(table, claims)
        yield Finding("bos-disagreement", "fault", message, example, advice, text="")
    if (
        spec.library == "llama.cpp"
        and spec.provenance.details.get("tokenizer.ggml.model") == "gpt2"
    ):
        keys = spec.provenance.details
        if "tokenizer.ggml.eos_token_id" not in keys and has_token(table, 11):
            message = "no end token is named, so llama.cpp ends generation at id 11"
            level = "note" if table.kinds[11] in _SPECIAL else "fault"
            advice = "Set tokenizer.ggml.eos_token_id."
            yield Finding("eos-missing", level, message, f"token {named(table, 11)}", advice)  # type: ignore[arg-type]
    elif not table.eos_ids and not isinstance(spec.model, WordPiece):
        advice = "Load the model's folder, or pass eos_ids= or --eos-id."
        yield Finding("eos-unnamed", "note", "no file names an end token", "", advice)


def _logits(spec: TokenizerSpec) -> Iterator[Finding]:
    table, width = spec.vocabulary, spec.provenance.logits_size
    if width is None or width == len(table):
        return
    message = f"the model has {width:,} logits for {len(table):,} tokens"
    if width > len(table):
        example = f"id {len(table)} can be sampled, and has no token"
        advice = f"Mask the logits from {len(table)} up, as ts.Matcher does."
        yield Finding("more-logits", "note", message, example, advice, width - len(table))
        return
    beyond = [n for n in range(width, len(table)) if table.kinds[n] != Kind.MISSING]
    used = {table.bos_id, *table.eos_ids, *spec.framing.before, *spec.framing.after}
    needed = [n for n in beyond if n in used or table.kinds[n] != Kind.CONTROL]
    if beyond:
        yield Finding(
            "fewer-logits",
            "fault" if needed else "note",
            message,
            f"token {named(table, (needed or beyond)[0])} is past the end of the embeddings",
            "Never feed the model these ids; resize its embeddings, or use its own tokenizer.",
            len(beyond),
            ids=first_ids(beyond),
        )


def check_chat(tok: Tokenizer) -> Iterator[Finding]:
    if "default" not in tok.spec.chat_templates:
        return
    try:
        opening = encode_sample(tok, [QUESTION], None, True)
    except Error as error:
        message = "the chat template fails on a chat of one message"
        yield Finding("template", "fault", message, str(error), "Correct the template.")
        return
    ids = chat_ids(tok, [QUESTION, ANSWER, FOLLOW_UP], None, True) or opening
    yield from _turn_end(tok, ids)
    yield from _chat_start(tok, opening)
    table = tok.vocabulary
    plain = b"".join(b" " if table.kinds[n] > Kind.BYTE else table.token_bytes(n) for n in ids)
    tags = [*dict.fromkeys(_TAG.findall(plain.decode(errors="replace")))]
    if tags := [tag for tag in tags if len(tok.encode(tag, False, True, "ignore")) > 1]:
        is_foreign = any(_STARTS.fullmatch(tag) or "end" in tag or "eo" in tag for tag in tags)
        parts = spelled(table, tok.encode(tags[0], False, True, "ignore"))
        yield Finding(
            "template-tags",
            "fault" if is_foreign else "note",
            f"the chat template writes {listed(list(map(quoted, tags)))} as text: no token is that",
            f"{quoted(tags[0])} encodes as {parts}",
            "Unless the model was trained so, the template belongs to another tokenizer.",
            len(tags),
            tags[0],
        )


def _between(tok: Tokenizer, ids: list[int], first: str, second: str) -> list[int] | None:
    """The ids after the text `first`, up to the text `second`."""
    tokens = [tok.token_bytes(n).lower() for n in ids]
    text = b"".join(tokens)
    start = text.find(first.encode())
    stop = text.find(second.encode(), start)
    if start < 0 or stop < 0:
        return None
    found, at = [], 0
    for token_id, token in zip(ids, tokens, strict=True):
        found += [token_id] * (start + len(first) <= at < stop)
        at += len(token)
    return found


def _turn_end(tok: Tokenizer, ids: list[int]) -> Iterator[Finding]:
    table = tok.vocabulary
    closing = _between(tok, ids, ANSWER["content"], FOLLOW_UP["content"])
    last = chat_ids(tok, [QUESTION, ANSWER], None, False)[-3:]
    if closing is None or not table.eos_ids.isdisjoint(closing + last):
        return
    special = [n for n in closing if table.kinds[n] in _SPECIAL]
    example = f"after an answer it writes {spelled(table, closing)}"
    example += f"\nthe end tokens are {spelled(table, sorted(table.eos_ids))}"
    message = "the chat template ends a turn with no end token, so a chat may not stop"
    if special:
        advice = f"Add {special[0]} to eos_token_id in generation_config.json, or to the GGUF keys."
        yield Finding("template-eos", "fault", message, example, advice, ids=(special[0],))
    else:
        advice = "Give the text that starts the next turn as a stop string."
        yield Finding("template-eos", "note", message, example, advice)


def _chat_start(tok: Tokenizer, opening: list[int]) -> Iterator[Finding]:
    spec, table = tok.spec, tok.vocabulary
    bos_id, first = table.bos_id, next(iter(opening), None)
    if bos_id is None or first is None:
        return
    example = f"a chat starts with {spelled(table, opening[:3])}; BOS is {named(table, bos_id)}"
    is_added = spec.framing.before == (bos_id,)
    starts = [
        n for n in opening[:2] if _STARTS.fullmatch(tok.token_bytes(n).decode(errors="ignore"))
    ]
    if starts and set(starts) != {bos_id}:
        message = "the chat template starts with another BOS than the files name"
        advice = "Name the BOS that the model was trained with, in the template and every file."
        yield Finding("template-bos", "fault", message, example, advice)
    elif is_added and first != bos_id:
        message = "plain text starts with BOS, and a chat does not"
        advice = "If the model's chats were trained with one, start the template with bos_token."
        yield Finding("template-bos", "note", message, example, advice)
    elif is_added and re.search(
        "bos_token|" + re.escape(tok.token_bytes(bos_id).decode(errors="ignore")),
        spec.chat_templates["default"],
    ):
        message = "both the chat template and encoding add BOS, so other libraries can add it twice"
        advice = "Encode a rendered chat without special tokens there, or use encode_chat."
        yield Finding("template-bos", "note", message, example, advice)
