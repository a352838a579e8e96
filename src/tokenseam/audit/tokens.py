"""Checks of the table of tokens, and of the merges that build them."""

from collections.abc import Iterator
from typing import Final

from tokenseam import spec as data
from tokenseam.audit.display import counted, listed, quoted
from tokenseam.audit.findings import Finding, Level, first_ids, named, spelled
from tokenseam.audit.probes import completions
from tokenseam.audit.variants import encoded, is_itself, model_alone, places, strings, utf8_or_bytes
from tokenseam.spec import PieceType, TokenizerSpec
from tokenseam.vocabulary import Kind, Vocabulary

_REPLACEMENT: Final = "\ufffd".encode()
_NEVER_IN_UTF8: Final = frozenset([0xC0, 0xC1, *range(0xF5, 0x100)])
_CONVERT_AGAIN: Final = "Convert the original tokenizer again, as `tokenseam convert` does."


def about(
    table: Vocabulary, code: str, level: Level, ids: list[int], verbs: tuple[str, str], advice: str
) -> Iterator[Finding]:
    """A finding on some tokens, if there are any, with the shortest as its example."""
    if ids:
        shortest = min(ids, key=lambda n: table.offsets[n + 1] - table.offsets[n])
        message, example = counted(len(ids), "token", *verbs), f"token {named(table, shortest)}"
        yield Finding(code, level, message, example, advice, len(ids), ids=first_ids(ids))


def check_table(spec: TokenizerSpec) -> Iterator[Finding]:
    table = spec.vocabulary
    tokens, kinds = strings(table), table.kinds
    missing = _missing_bytes(spec, tokens)
    yield from _bytes(spec, missing)
    yield from _unused_bytes(spec)
    partial = [n for n, token in enumerate(tokens) if type(utf8_or_bytes(token)) is bytes]
    yield from about(
        table,
        "not-utf8",
        "note",
        partial,
        ("is not UTF-8 alone", "are not UTF-8 alone"),
        "Never decode one id at a time; join the bytes first, as tok.stream does.",
    )
    replaced = [n for n, token in enumerate(tokens) if _REPLACEMENT in token]
    is_damaged = _is_damaged(tokens, replaced, missing, len(partial))
    if is_damaged:
        verbs = ("holds", "hold")
        cause = "U+FFFD in place of bytes: a converter decoded each token alone"
        yield from about(
            table,
            "damaged",
            "fault",
            replaced,
            (f"{verbs[0]} {cause}", f"{verbs[1]} {cause}"),
            f"Emoji and rare characters cannot survive this. {_CONVERT_AGAIN}",
        )
    else:
        yield from about(
            table,
            "replacement-character",
            "note",
            replaced,
            ("holds a real U+FFFD", "hold a real U+FFFD"),
            "Do not take U+FFFD in decoded text as a sign of an unfinished character.",
        )
    yield from _duplicates(spec, tokens)
    empty = [n for n, token in enumerate(tokens) if not token and kinds[n] != Kind.MISSING]
    advice = "Mask such ids when sampling, as ts.Matcher does."
    yield from about(table, "empty", "note", empty, ("is empty", "are empty"), advice)
    if Kind.MISSING in kinds:
        gaps = [n for n, kind in enumerate(kinds) if kind == Kind.MISSING]
        message = counted(len(gaps), "id", "has no token", "have no token")
        yield Finding("gaps", "note", message, listed(gaps), advice, len(gaps), ids=first_ids(gaps))


def _missing_bytes(spec: TokenizerSpec, tokens: list[bytes]) -> list[int]:
    """Of a model that is meant to spell any bytes."""
    pieces = spec.model.pieces
    if pieces.byte_level:
        rows = zip(strings(pieces), pieces.types, strict=True)
        present = {piece for piece, piece_type in rows if len(piece) == 1 and piece_type}
    elif getattr(spec.model, "byte_fallback", False) or Kind.BYTE in spec.vocabulary.kinds:
        spellings = set(strings(pieces))
        present = {bytes([byte]) for byte in range(256) if b"<0x%02X>" % byte in spellings}
        present |= {token for token in tokens if len(token) == 1 and token.isascii()}
    else:
        return []
    return [byte for byte in range(256) if bytes([byte]) not in present]


def _bytes(spec: TokenizerSpec, missing: list[int]) -> Iterator[Finding]:
    needed = [byte for byte in missing if byte not in _NEVER_IN_UTF8]
    example = listed([f"{byte:02X}" for byte in needed or missing])
    message = counted(len(missing), "byte value", "has no token", "have no token")
    if needed:
        text = (completions(bytes(needed[:1])) or [chr(0x10000)])[0]
        example += f"; {quoted(text)} needs {needed[0]:02X}"
        advice = "If the original has them, convert it again; if not, screen input for them."
        yield Finding("missing-bytes", "fault", message, example, advice, len(missing), text)
    elif missing:
        message += ", but no UTF-8 text holds them"
        advice = "Encode only well-formed text."
        yield Finding("missing-bytes", "note", message, example, advice, len(missing))


def _unused_bytes(spec: TokenizerSpec) -> Iterator[Finding]:
    pieces = spec.model.pieces
    if pieces.byte_level or getattr(spec.model, "byte_fallback", True):
        return
    spellings = set(strings(pieces))
    if spellings.issuperset(b"<0x%02X>" % byte for byte in range(0x80, 0xC0)):
        ideographs = map(chr, range(0x4E00, 0xA000))  # no normalizer changes them
        text = next((char for char in ideographs if char.encode() not in spellings), "\U0010fffd")
        message = "the vocabulary has byte tokens, but the model does not fall back on them"
        example = f"{quoted(text)} has no token, and is not spelled in bytes"
        advice = f"Turn byte_fallback on, if the format has it. {_CONVERT_AGAIN}"
        yield Finding("unused-bytes", "fault", message, example, advice, text=text)


def _is_damaged(tokens: list[bytes], replaced: list[int], missing: list[int], partial: int) -> bool:
    """Lossy decoding makes different tokens alike, and leaves none that is not UTF-8."""
    distinct = len({tokens[n] for n in replaced})
    if len(replaced) - distinct > 1 or (len(replaced) > distinct and missing):
        return True
    beside = [token for n in replaced for token in tokens[max(n - 1, 0) : n + 2]]
    if missing and sum(len(token) == 1 and token >= b"\x80" for token in beside) > 1:
        return True  # it stands among the byte tokens
    return bool(replaced and missing) and not partial


def _duplicates(spec: TokenizerSpec, tokens: list[bytes]) -> Iterator[Finding]:
    table, pieces = spec.vocabulary, spec.model.pieces
    last = {token: n for n, token in enumerate(tokens)}
    pairs = [(n, last[token]) for n, token in enumerate(tokens) if token and last[token] != n]

    def are_one_piece(pair: tuple[int, int]) -> bool:
        is_listed = all(n < len(pieces) and pieces.types[n] for n in pair)
        is_same = is_listed and pieces.spelling(pair[0]) == pieces.spelling(pair[1])
        return is_same and (not pieces.byte_level or len({pieces.types[n] for n in pair}) == 1)

    twice = [pair for pair in pairs if are_one_piece(pair)]
    for code, level, found, verbs, advice in (
        (
            "listed-twice",
            "fault",
            twice,
            ("is listed again under another id", "are listed again under another id"),
            f"Libraries take either id, and llama.cpp aborts. {_CONVERT_AGAIN}",
        ),
        (
            "duplicates",
            "note",
            sorted({*pairs} - {*twice}),
            ("has the same bytes as another", "have the same bytes as another"),
            "A map from bytes to ids loses some; look tokens up by id.",
        ),
    ):
        if found:
            pair = min(found, key=lambda pair: (len(tokens[pair[0]]), tokens[pair[0]] <= b" "))
            example = " and ".join(f"token {named(table, n)}" for n in pair)
            message, ids = counted(len(found), "token", *verbs), first_ids(n for n, _ in found)
            yield Finding(code, level, message, example, advice, len(found), ids=ids)  # type: ignore[arg-type]


def check_merges(spec: TokenizerSpec) -> Iterator[Finding]:
    model, table = spec.model, spec.vocabulary
    if count := spec.provenance.details.get("merges_of_no_token"):
        message = counted(count, "merge", "joins or makes", "join or make") + " what is no token"
        yield Finding("merges-of-no-token", "fault", message, "", _CONVERT_AGAIN, count)
    if not isinstance(model, data.MergeBPE | data.RankBPE | data.ScoreBPE):
        return
    spellings = strings(model.pieces)
    wanted = [
        n
        for n, piece_type in enumerate(model.pieces.types)
        if piece_type == PieceType.NORMAL and table.kinds[n] == Kind.NORMAL and spellings[n]
    ]
    alone = model_alone(spec)
    if getattr(model, "continuing_subword_prefix", "") or getattr(model, "end_of_word_suffix", ""):
        unreached = _never_made(spec, wanted, spellings)
    else:
        rows = encoded(alone, [utf8_or_bytes(spellings[n]) for n in wanted])
        last = {spelling: n for n, spelling in enumerate(spellings)}
        unreached = [wanted[row] for row in places(~is_itself(rows, wanted))]
        unreached = [n for n in unreached if last[spellings[n]] == n]
    looks_up = getattr(model, "ignore_merges", isinstance(model, data.RankBPE))
    unmade = [] if looks_up else _lacking_a_merge(spec, unreached, spellings)
    for ids, code, level, advice in (
        (
            unmade,
            "missing-merges",
            "fault",
            f"Text gets ids that the model seldom saw. {_CONVERT_AGAIN}",
        ),
        (
            sorted({*unreached} - {*unmade}),
            "unreachable",
            "note",
            "They are found only as whole words, so a conversion must keep ignore_merges."
            if looks_up
            else "No text encodes to them, so they may be untrained; consider masking them.",
        ),
    ):
        if ids:
            token_id = min(ids, key=lambda n: len(spellings[n]))
            parts = spelled(table, alone.encode(spellings[token_id], False, errors="ignore"))
            cause = "has lost its merge", "have lost their merges"
            verbs = (
                cause
                if level == "fault"
                else ("is out of the merges' reach", "are out of the merges' reach")
            )
            message = counted(len(ids), "token", *verbs)
            example = f"token {named(table, token_id)}: merging stops at {parts}"
            text = next(iter(completions(table.token_bytes(token_id))), None)
            yield Finding(code, level, message, example, advice, len(ids), text, first_ids(ids))  # type: ignore[arg-type]


def _never_made(spec: TokenizerSpec, wanted: list[int], spellings: list[bytes]) -> list[int]:
    """A piece with a mark for a word's inside or end is not text, so this goes by the list."""
    model = spec.model
    assert isinstance(model, data.MergeBPE)
    prefix, suffix = model.continuing_subword_prefix.encode(), model.end_of_word_suffix.encode()
    made = set(model.merges[2::3])

    def is_symbol(spelling: bytes) -> bool:
        bare = spelling.removeprefix(prefix).removesuffix(suffix)
        return len(bare if model.pieces.byte_level else bare.decode(errors="ignore")) <= 1

    return [n for n in wanted if n not in made and not is_symbol(spellings[n])]


def _lacking_a_merge(spec: TokenizerSpec, ids: list[int], spellings: list[bytes]) -> list[int]:
    """Tokens that no merge makes, though two others spell them or a merge takes them further."""
    if not ids or not isinstance(spec.model, data.MergeBPE):
        return []
    merges, known = spec.model.merges, set(spellings)
    made, halves = set(merges[2::3]), {*merges[::3], *merges[1::3]}
    prefix = spec.model.continuing_subword_prefix.encode()

    def has_halves(piece: bytes) -> bool:
        cuts = range(1, min(len(piece), 512))
        return any(piece[:cut] in known and prefix + piece[cut:] in known for cut in cuts)

    return [n for n in ids if n not in made and (n in halves or has_halves(spellings[n]))]
