"""Plans the stages that come before the model.

A plan is a list of functions that each make a stage for a job. The tables behind them are built
once, here, and are shared by every thread's chain.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, Final

from tokenseam import spec as data
from tokenseam.automata import charsets
from tokenseam.automata import expression as regular
from tokenseam.automata.expression import Expression, chars, either, repeat, sequence
from tokenseam.encoding import split_table
from tokenseam.encoding.splitting import Finder, MarkSplitter, Replacer, Scanner, Splitter
from tokenseam.encoding.stage import Job, Stage
from tokenseam.encoding.trie import Trie
from tokenseam.errors import ConstraintError, LoadError
from tokenseam.spec import PieceType, TokenizerSpec

Maker = Callable[[Job], Stage]

_GPT2: Final = data.Pattern(
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
)
_WORDS: Final = data.Pattern(r"\w+|[^\w\s]+", "rust")


def maker(kind: Callable[..., Stage], *arguments: Any) -> Maker:
    return lambda job: kind(job, *arguments)


def flags(types: bytes, *wanted: PieceType) -> bytes:
    """1 for each piece of a wanted type, and 0 for the others."""
    return types.translate(bytes([kind in wanted for kind in range(256)]))


def normalizers(spec: TokenizerSpec) -> list[Maker]:
    steps = list(spec.normalizers)
    if _has_llama_cpp_words(spec) and not any(
        isinstance(step, data.BertNormalizer) for step in steps
    ):
        steps.append(data.BertNormalizer())
    return [_normalizer(step, spec) for step in steps]


def pre_tokenizers(spec: TokenizerSpec) -> list[Maker]:
    """Bytes go into GPT-2's alphabet only if a later step looks at them, and then come back out."""
    plan: list[Maker] = []
    is_in_alphabet = data.ByteAlphabet() in spec.normalizers
    for place, step in enumerate(spec.pre_tokenizers, 1):
        plan += _pre_tokenizer(step, spec)
        is_last = place == len(spec.pre_tokenizers)
        if isinstance(step, data.ByteLevel) and not (is_last and spec.model.pieces.byte_level):
            plan.append(_char_map("to_byte_alphabet"))
            is_in_alphabet = True
        elif isinstance(step, data.ByteLevel):
            is_in_alphabet = False
    if is_in_alphabet and spec.model.pieces.byte_level:
        plan.append(_char_map("from_byte_alphabet"))
    return plan


def spells_escaped_bytes(spec: TokenizerSpec) -> bool:
    """Whether the model gets the text as the escapes of its bytes."""
    has_later_step = any(isinstance(step, data.ByteLevel) for step in spec.pre_tokenizers[:-1])
    return has_later_step or data.ByteAlphabet() in spec.normalizers


def _has_llama_cpp_words(spec: TokenizerSpec) -> bool:
    return spec.library == "llama.cpp" and data.BertPreTokenizer() in spec.pre_tokenizers


def _char_map(name: str, *arguments: Any) -> Maker:
    from tokenseam.encoding import conversions, rewriting

    return maker(rewriting.CharMap, getattr(conversions, name)(*arguments))


def _normalizer(step: data.Normalizer, spec: TokenizerSpec) -> Maker:
    from tokenseam.encoding import charsmap, rewriting

    match step:
        case data.UnicodeForm(form):
            return _char_map("unicode_form", form)
        case data.Lowercase():
            return _char_map("lowercase")
        case data.StripAccents():
            return _char_map("strip_accents")
        case data.Nmt():
            return _char_map("nmt")
        case data.BertNormalizer():
            return _char_map("llama_cpp_bert" if _has_llama_cpp_words(spec) else "bert", step)
        case data.ByteAlphabet():
            return _char_map("to_byte_alphabet")
        case data.Strip(left, right):
            return maker(rewriting.Stripper, left, right)
        case data.Prepend(text):
            return maker(rewriting.Prefix, text)
        case data.Replace(str(old), new) if len(old) == len(new) == 1:
            return maker(rewriting.Swap, old, new)
        case data.Replace(pattern, content):
            finder = _finder(_expression(pattern))
            return lambda job: Replacer(job, finder(job), content)
        case data.Precompiled(table):
            return maker(charsmap.GraphemeCharsmap, table)
    pieces, is_llama_cpp = spec.model.pieces, spec.library == "llama.cpp"
    protected = None
    if PieceType.USER_DEFINED in pieces.types and not is_llama_cpp:
        protected = Trie(pieces, flags(pieces.types, PieceType.USER_DEFINED))
    return maker(charsmap.SentencePieceCharsmap, step, protected, is_llama_cpp)


def _pre_tokenizer(step: data.PreTokenizer, spec: TokenizerSpec) -> Iterator[Maker]:
    match step:
        case data.Split(data.Pattern(source, "regex"), behavior, invert):
            from tokenseam.encoding.backtracking import Backtracker

            search = Backtracker(source)
            yield lambda job: Splitter(job, Finder(job, search), behavior, invert)
        case data.Split(pattern, "removed", True) if spec.library == "tiktoken":
            yield _splitter(_expression(pattern), "lost", True)
        case data.Split(" ", behavior, False) if (
            _has_no_spaces(spec) and step is spec.pre_tokenizers[0]
        ):
            pass
        case data.Split(pattern, behavior, invert):
            yield _splitter(_expression(pattern), behavior, invert)
        case data.ByteLevel(add_prefix_space, use_regex):
            if add_prefix_space:
                yield _swap(" ", "always")
            if use_regex:
                yield _splitter(_expression(_GPT2))
        case data.Metaspace(replacement, prepend_scheme, split):
            yield _swap(replacement, prepend_scheme)
            if split:
                yield maker(MarkSplitter, replacement)
        case data.Whitespace():
            yield _splitter(_expression(_WORDS), "removed", True)
        case data.FixedLength(length):
            yield _splitter(repeat(regular.ANY_CHAR, 1, length))
        case _:
            yield _class_splitter(step, spec)


def _class_splitter(step: data.PreTokenizer, spec: TokenizerSpec) -> Maker:
    from tokenseam.encoding import characters

    visible = charsets.complement(characters.WHITE_SPACE)
    match step:
        case data.BertPreTokenizer() if spec.library != "llama.cpp":
            marks = characters.members("punctuation")
            words = repeat(chars(charsets.difference(visible, marks)), 1)
            return _splitter(either(chars(marks), words), "removed", True)
        case data.Punctuation(behavior):
            return _splitter(chars(characters.members("punctuation")), behavior)
        case data.Digits(individual_digits):
            digit = chars(characters.members("numeric"))
            return _splitter(digit if individual_digits else repeat(digit, 1))
        case data.UnicodeScripts():
            # A space, or a character of no script, goes with the word before it, if there is one.
            scripts = characters.scripts()
            free = charsets.complement(charsets.union(*scripts))
            runs = [
                sequence(chars(one), repeat(chars(charsets.union(one, free)))) for one in scripts
            ]
            return _splitter(either(*runs), "removed", True)
    return _splitter(repeat(chars(visible), 1), "removed", True)


def _has_no_spaces(spec: TokenizerSpec) -> bool:
    """Gemma splits at spaces after it has replaced them all."""
    return spec.normalizers[-1:] == (data.Replace(" ", "▁"),)


def _swap(mark: str, prepends: str) -> Maker:
    from tokenseam.encoding.rewriting import Swap

    return maker(Swap, " ", mark, prepends)


def _splitter(pattern: Expression, behavior: str = "isolated", invert: bool = False) -> Maker:
    finder = _finder(pattern)
    return lambda job: Splitter(job, finder(job), behavior, invert)


@lru_cache(maxsize=16)
def _expression(pattern: str | data.Pattern) -> Expression:
    if isinstance(pattern, str):
        return regular.literal(pattern)
    from tokenseam.automata import syntax

    try:
        return syntax.parse(pattern.source, pattern.dialect)
    except ConstraintError as error:
        raise LoadError(
            f"the tokenizer's pattern {pattern.source!r} cannot be run: {error}"
        ) from None


@lru_cache(maxsize=16)
def _finder(pattern: Expression) -> Callable[[Job], Finder]:
    if table := split_table.build(pattern):
        return lambda job: Scanner(job, table)
    from tokenseam.encoding.backtracking import Backtracker

    search = Backtracker(pattern)
    return lambda job: Finder(job, search)
