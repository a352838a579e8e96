"""What the well-known rank files leave out: their split patterns and special tokens."""

from collections.abc import Iterable
from typing import NamedTuple
from zlib import crc32

from tokenseam.formats import patterns
from tokenseam.formats.config import Config
from tokenseam.formats.table import Table

END_OF_TEXT = "<|endoftext|>"


class Known(NamedTuple):
    name: str
    pattern: str
    special_tokens: dict[str, int]
    ends: tuple[str, ...] = (END_OF_TEXT,)
    bos: str | None = None


def recognize(tokens: Table) -> Known | None:
    """Goes by the tokens themselves, so line ends and the order of lines do not matter."""
    match len(tokens), crc32(tokens.data):
        case 50256, 0xF3E7B48D:
            return Known("r50k_base", patterns.R50K, {END_OF_TEXT: 50256})
        case 50281, 0x2A392ECD:
            return Known("p50k_base", patterns.R50K, {END_OF_TEXT: 50256})
        case 100256, 0x670626C2:
            special = _numbered(100257, ["endoftext", "fim_prefix", "fim_middle", "fim_suffix"])
            return Known("cl100k_base", patterns.CL100K, special | {"<|endofprompt|>": 100276})
        case 199998, 0xF3F86919:
            special = {END_OF_TEXT: 199999, "<|endofprompt|>": 200018}
            return Known("o200k_base", patterns.O200K, special)
        case 151643, 0xFBAA3095:
            names = ["endoftext", "im_start", "im_end", *_series("extra", 0, 205)]
            ends = (END_OF_TEXT, "<|im_end|>")
            return Known("qwen", patterns.QWEN2, _numbered(151643, names), ends)
        case 128000, 0x48279218:
            return _llama3()
        case 200000, 0x082BEE67:
            return _llama4()
    return None


def named_by(config: Config, size: int) -> Known | None:
    """Moonshot's models keep their pattern in code. The config names that code; it is never run."""
    modules = str(config.setting("auto_map", dict))
    if "tokenization_kimi." not in modules and "tokenization_moonshot." not in modules:
        return None
    listed = {token.id for token in config.added_tokens()}
    reserved = {f"<|reserved_token_{n}|>": n for n in range(size, size + 256) if n not in listed}
    return Known("kimi", patterns.KIMI, reserved, ())


def _numbered(first: int, names: Iterable[str]) -> dict[str, int]:
    return {f"<|{name}|>": token_id for token_id, name in enumerate(names, first)}


def _series(stem: str, start: int, stop: int) -> list[str]:
    return [f"{stem}_{number}" for number in range(start, stop)]


def _reserved(use: str, start: int, stop: int) -> list[str]:
    return _series(use + "reserved_special_token", start, stop)


def _llama3() -> Known:
    names = ["begin_of_text", "end_of_text", *_reserved("", 0, 2), "finetune_right_pad_id"]
    names += ["step_id", "start_header_id", "end_header_id", "eom_id", "eot_id", "python_tag"]
    names += ["image", *_reserved("", 2, 246)]
    ends = ("<|end_of_text|>", "<|eom_id|>", "<|eot_id|>")
    return Known("llama3", patterns.LLAMA3, _numbered(128000, names), ends, "<|begin_of_text|>")


def _llama4() -> Known:
    names = ["begin_of_text", "end_of_text", "fim_prefix", "fim_middle", "fim_suffix"]
    names += ["header_start", "header_end", "eom", "eot", "step"]
    names += [*_reserved("text_post_train_", 0, 6), "python_start", "python_end"]
    names += ["finetune_right_pad", *_reserved("text_post_train_", 8, 69)]
    names += ["image_start", "image_end", *_reserved("vision_", 0, 2)]
    names += ["tile_x_separator", "tile_y_separator", *_reserved("vision_", 2, 6), "image"]
    names += [*_reserved("vision_", 6, 7), "patch", *_reserved("vision_", 7, 1048)]
    names += [*_reserved("reasoning_", 0, 8), "reasoning_thinking_start", "reasoning_thinking_end"]
    names += _reserved("", 0, 2048 - len(names))
    ends = ("<|end_of_text|>", "<|eom|>", "<|eot|>")
    return Known("llama4", patterns.O200K, _numbered(200000, names), ends, "<|begin_of_text|>")
