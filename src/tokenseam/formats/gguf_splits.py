"""What each pre-tokenizer name in a GGUF file means to llama.cpp (commit f5e6915c2).

These patterns say what llama.cpp does, which is not always what it writes or what the model was
trained with. It reads `\\p{Lu}` and its like as any letter, its `\\d` is ASCII, a range in brackets
takes in no white space but ASCII's, and some patterns only select code that is written by hand.
"""

from typing import Final, NamedTuple

from tokenseam import spec
from tokenseam.formats.patterns import GPT2, LEAD, SPACES

DIALECT: Final = "llama.cpp"


class Rules(NamedTuple):
    """Each split isolates its matches within the words of the one before."""

    splits: tuple[str | spec.PreTokenizer, ...]
    ignore_merges: bool = False
    add_bos: bool = False
    alphabet: str = "bytes"  # GPT-2's; "marked" text, with ▁ for a space; or "plain" text
    normalizers: tuple[spec.Normalizer, ...] = ()

    def pre_tokenizers(self) -> tuple[spec.PreTokenizer, ...]:
        return tuple(
            spec.Split(pattern(step)) if isinstance(step, str) else step for step in self.splits
        )


def pattern(source: str) -> spec.Pattern:
    return spec.Pattern(source, DIALECT)


def _any(*alternatives: str) -> str:
    return "|".join(alternatives)


_CONTRACTION = "(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])"
_DIGIT = r"\p{N}"
_DIGITS = r"\p{N}+"
_UP_TO_3 = r"\p{N}{1,3}"
_THREE = "[0-9][0-9][0-9]"
_OTHER = r" ?[^\s\p{L}\p{N}]+"
_OTHER_AND_BREAKS = _OTHER + r"[\r\n]*"
_OTHER_AND_SLASHES = _OTHER + r"[\r\n/]*"
_SYMBOLS = r" ?[\p{P}\p{S}]+"
_ONE_BREAK = r"\s*[\r\n]|\s+(?!\S)|\s+"
_WORD = LEAD + r"\p{L}+"
_WORD_WITH_MARKS = LEAD + r"[\p{L}\p{M}]+"
_LINES = r"[^\n]+|\n+"
_NOT_A_STOP = " ?[^(\\s|.,!?\u2026\u3002\uff0c\u3001\u0964\u06d4\u060c)]+"
_HAN_AND_KANA = "[\u4e00-\u9fa5\u3040-\u30ff]+"

# Case is told apart in ASCII alone.
_UPPER = r"(?:[^\P{L}a-z]|\p{M})"
_LOWER = r"(?:[^\P{L}A-Z]|\p{M})"
_CASED = (f"{LEAD}{_UPPER}*{_LOWER}+", f"{LEAD}{_UPPER}+{_LOWER}*")
_UNCASED = f"{_WORD_WITH_MARKS}{_CONTRACTION}?"

# Numbers in threes from the right. No cut is made before a number's first digit.
_THOUSANDS = (r"\P{N}*\p{N}+|\P{N}+", r"\A\P{N}*\p{N}{1,3}(?=(?:\p{N}{3})*\z)|\p{N}{3}|\P{N}+")


def _llama3(word: str = _WORD, digits: str = _UP_TO_3, other: str = _OTHER_AND_BREAKS) -> str:
    return _any(_CONTRACTION, word, digits, other, SPACES)


_LLAMA3 = (_llama3(),)
_QWEN2 = (_llama3(digits=_DIGIT),)
_GPT4O = (
    _any(*(f"{word}{_CONTRACTION}?" for word in _CASED), _UP_TO_3, _OTHER_AND_SLASHES, SPACES),
)
_TEKKEN = (_any(*_CASED, _DIGIT, _OTHER_AND_SLASHES, SPACES),)
_TEKKEN_THREES = r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))|\p{N}{1,2}"
_JAIS2_SPACES = [rf"\s{{{1 << power}}}(?!\S)" for power in range(9, 1, -1)]
_JAIS2_SPACES += [r"\s{1,2}(?!\S)", r"\s"]

_DEEPSEEK_WORDS = r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"
_DEEPSEEK3 = _any(_DEEPSEEK_WORDS, _SYMBOLS + r"[\r\n]*", SPACES)
_DEEPSEEK_SCRIPTS = (
    "[\u0800-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e\u2060-\u2fff\u3001-\u9fa5"
    "\uac00-\ud7ff]+"
)
_DEEPSEEK_LETTERS = (
    "\\s?[A-Za-z\xb5\xc0-\xd6\xd8-\xf6\xf8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af"
    "\u0370-\u0373\u0376\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1"
    "\u03a3-\u03f5\u03f7-\u0481\u048a-\u052f\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5\u13f8-\u13fd"
    "\u1c90-\u1cba\u1cbd-\u1cbf\u1d00-\u1d2b\u1d6b-\u1d77\u1d79-\u1d9a\u1e00-\u1f15\u1f18-\u1f1d"
    "\u1f20-\u1f45\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d\u1f5f-\u1f7d\u1f80-\u1fb4"
    "\u1fb6-\u1fbc\u1fbe\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3\u1fd6-\u1fdb\u1fe0-\u1fec"
    "\u1ff2-\u1ff4\u1ff6-\u1ffc\u2102\u2107\u210a-\u2113\u2115\u2119-\u211d\u2124\u2126\u2128"
    "\u212a-\u212d\u212f-\u2134\u2139\u213c-\u213f\u2145-\u2149\u214e\u2183\u2184\u2c00-\u2c7b"
    "\u2c7e-\u2ce4\u2ceb-\u2cee\u2cf2\u2cf3\ua640-\ua66d\ua680-\ua69b\ua722-\ua76f\ua771-\ua787"
    "\ua78b-\ua78e\uab70-\uabbf\ufb00-\ufb06\ufb13-\ufb17\uff21-\uff3a\uff41-\uff5a"
    "\U00010400-\U0001044f\U000104b0-\U000104d3\U000104d8-\U000104fb\U00010c80-\U00010cb2"
    "\U00010cc0-\U00010cf2\U000118a0-\U000118df\U0001e900-\U0001e943]+"
)
_DEEPSEEK_STOPS = "\\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3001\u3002]+"
_YOUTU_SCRIPTS = _any(
    "[\uac00-\ud7a3\u3131-\u318e]+",
    "[\uff01\u2026\u201c\u201d\u2018\u2019\u2014\uff1a\uff1b\uff0c\u3001-\u303f\ufe30-\ufe4f]+",
    "[\u3105-\u312f]+",
    _HAN_AND_KANA,
)
_AFMOE_SCRIPTS = (
    "[\u0e40-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2f00-\u2fdf\u3040-\u30ff\u3400-\u4dbf"
    "\u4e00-\ud7ff\ue000-\ufaff\uff65-\uff9f]+"
)
_KIMI_HAN = (
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002ebef"
    "\U0002f800-\U0002fa1f"
)
_KIMI_WORD = rf"{LEAD}[^\P{{L}}{_KIMI_HAN}]+{_CONTRACTION}?"
_CHAMELEON = ("<sentinel:[0-9]+>", "IMGIMG[A-I]{1,4}Z", r"[\t\n]|    |  ", _DIGIT)

_MARK_SPACES = (spec.Replace(" ", "▁"),)
_MARK_LINE_STARTS = spec.Replace(pattern(r"(?<![^\n])(?=[^\n▁])"), "▁")
_DROP_NON_JOINERS = (spec.Replace("[\u200c", "["), spec.Replace("<\u200c", "<"))

_BY_NAMES = {
    "default": Rules((r"[\p{P}$+<=>^~|]+", GPT2, _DIGITS, _THREE)),
    "falcon": Rules((r"[\p{P}$+<=>^~|`]+", GPT2, _THREE)),
    "gpt-2 phi-2 jina-es jina-de gigachat jina-v2-es jina-v2-de a.x-4.0 mellum modern-bert "
    "jina-v1-en jina-v2-code roberta-bpe exaone4 mpt olmo jais trillion granite-docling": Rules(
        (GPT2,)
    ),
    "starcoder refact command-r smollm codeshell exaone minerva-7b mellum2": Rules((_DIGIT, GPT2)),
    "chameleon": Rules((*_CHAMELEON, r"[\p{P}!-/:-@\[-`{-~]", GPT2), add_bos=True),
    "llama-bpe llama3 llama-v3 falcon3 falcon-h1 midm-2.0 jina-v5-nano lfm2": Rules(
        _LLAMA3, ignore_merges=True, add_bos=True
    ),
    "dbrx smaug-bpe chatglm-bpe": Rules(_LLAMA3),
    "glm4 glm5": Rules(_LLAMA3, ignore_merges=True),
    "minicpm5": Rules((_UP_TO_3, _llama3(digits=_DIGITS)), ignore_merges=True),
    "k2-horizon": Rules((_llama3(LEAD + "[\\p{L}\\p{M}\u200c\u200d]+"),)),
    "jais-2": Rules(
        (_any(_CONTRACTION, _WORD, _UP_TO_3, _OTHER_AND_BREAKS, r"\s*[\r\n]+", *_JAIS2_SPACES),)
    ),
    "qwen2 deepseek-r1-qwen kormo f2llmv2 domyn-edge megrez stablelm2 hunyuan solar-open "
    "grok-2": Rules(_QWEN2),
    "qwen35": Rules((_llama3(_WORD_WITH_MARKS, _DIGIT, r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*"),)),
    "laguna": Rules((_LINES, *_QWEN2)),
    "seed-coder": Rules((_llama3(digits=_DIGIT, other=_OTHER),)),
    "ufakzeka": Rules((_any(_WORD, _DIGIT, _OTHER_AND_BREAKS, SPACES),)),
    "bailingmoe bailingmoe2 llada-moe": Rules(
        (_any(_CONTRACTION, _WORD, _DIGIT, _OTHER_AND_BREAKS, _ONE_BREAK),)
    ),
    "exaone-moe": Rules(
        (
            _any(
                _CONTRACTION,
                LEAD + r"\p{L}\p{M}*(?: ?\p{L}\p{M}*)*",
                _DIGIT,
                _OTHER + r"[\r\n/]?",
                _ONE_BREAK,
            ),
        )
    ),
    "kimi-k2": Rules((_any(f"[{_KIMI_HAN}]+", _KIMI_WORD, _UP_TO_3, _OTHER_AND_BREAKS, SPACES),)),
    "deepseek-llm": Rules(
        (r"[\r\n]", _DEEPSEEK_LETTERS, _DEEPSEEK_STOPS, r"\s+\z", _DEEPSEEK_SCRIPTS, _DIGITS)
    ),
    "deepseek-coder": Rules((r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _DEEPSEEK_SCRIPTS, _DIGIT)),
    "deepseek-v3 hunyuan-dense joyai-llm hy_v4": Rules((_UP_TO_3, _HAN_AND_KANA, _DEEPSEEK3)),
    "spark2_5": Rules(
        (_UP_TO_3, _HAN_AND_KANA, _any(_DEEPSEEK_WORDS, _SYMBOLS, r"[\r\n]|\s+(?!\S)|\s+"), _DIGIT)
    ),
    "afmoe": Rules((*_THOUSANDS, _AFMOE_SCRIPTS, _DEEPSEEK3)),
    "flint": Rules((_UP_TO_3, _HAN_AND_KANA, _any(_UNCASED, _SYMBOLS + r"[\r\n]*", SPACES))),
    "youtu": Rules(
        (_YOUTU_SCRIPTS, _any(_UNCASED, _DIGIT, _OTHER_AND_SLASHES, SPACES)), ignore_merges=True
    ),
    "tiny_aya cohere2moe": Rules(
        (*_THOUSANDS, _any(_UNCASED, _UP_TO_3, _OTHER_AND_SLASHES, SPACES))
    ),
    "gpt-4o llama4 kanana2 talkie minimax-m2": Rules(_GPT4O),
    "inkling2 granite-embed-multi-97m": Rules(_GPT4O, ignore_merges=True),
    "tekken pixtral": Rules(_TEKKEN, ignore_merges=True, add_bos=True),
    "tekken-num3": Rules(
        (_any(*_CASED, _TEKKEN_THREES, _OTHER_AND_SLASHES, SPACES),),
        ignore_merges=True,
        add_bos=True,
    ),
    "nemotron-3.5-embed": Rules(
        _TEKKEN, ignore_merges=True, add_bos=True, normalizers=_DROP_NON_JOINERS
    ),
    "poro-chat bloom gpt3-finnish": Rules((_NOT_A_STOP,)),
    "viking": Rules((_NOT_A_STOP, _DIGIT)),
    "superbpe": Rules(
        (_DIGITS, spec.Split(pattern("[0-9]{3}(?=(?:[0-9]{3})*(?![0-9]))"), "merged_with_next"))
    ),
    "zonos3": Rules((_any(_UP_TO_3, r" ?[^\s\p{L}\p{N}]{2,}[\r\n/]*", r" +(?!\S)"),)),
    "gemma4 granite-embed-multi-311m sarvam-moe domyn-small": Rules(
        (_LINES,), alphabet="marked", normalizers=_MARK_SPACES
    ),
    "mmbert": Rules(
        (r"\n+|▁[^\n▁]*",), alphabet="marked", normalizers=(*_MARK_SPACES, _MARK_LINE_STARTS)
    ),
    "soprano": Rules(
        (_DIGIT, r"\s+|[\p{L}\p{N}_]+|[^\p{L}\p{N}_\s]+"),
        alphabet="plain",
        normalizers=(spec.Replace(pattern(r"\s+"), " "), spec.Lowercase()),
    ),
    "whitespace": Rules((r"\S+",), alphabet="plain"),
}

RULES: Final = {name: rules for names, rules in _BY_NAMES.items() for name in names.split()}
