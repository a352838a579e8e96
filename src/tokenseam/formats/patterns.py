"""Split patterns that several formats leave unwritten, because their readers know them."""

from typing import Final

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LEAD: Final = r"[^\r\n\p{L}\p{N}]?"
SPACES: Final = r"\s*[\r\n]+|\s+(?!\S)|\s+"

GPT2: Final = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
R50K: Final = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
CL100K: Final = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
O200K: Final = "|".join(
    [
        f"{LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?",
        f"{LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?",
        r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*",
        SPACES,
    ]
)
LLAMA3: Final = "|".join(
    [_CONTRACTION, LEAD + r"\p{L}+", r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*", SPACES]
)
QWEN2: Final = LLAMA3.replace(r"\p{N}{1,3}", r"\p{N}")
KIMI: Final = r"\p{Han}+|" + O200K.replace(r"\p{M}]", r"\p{M}&&\P{Han}]").replace("/", "")
CLIP: Final = (
    r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
)
