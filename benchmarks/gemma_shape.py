"""A tokenizer.json of Gemma's shape, for machines that cannot download Gemma's own.

It has Llama 4's tokens as SentencePiece-style pieces: no word splitting, `▁` for a space, byte
fallback, a merge for each way to halve a piece, and thousands of added tokens.
"""

import base64
import json
import os

from huggingface_hub import cached_assets_path

from tests import tokenizers


def path():
    """TOKENSEAM_GEMMA may name a real Gemma's tokenizer.json."""
    if "TOKENSEAM_GEMMA" in os.environ:
        return os.environ["TOKENSEAM_GEMMA"]
    file = cached_assets_path("tokenseam", "tests", "gemma-shape") / "tokenizer.json"
    if not file.exists():
        file.write_text(json.dumps(_built(), ensure_ascii=False), encoding="utf-8")
    return file


def _built():
    lines = tokenizers.path("llama4").read_text().splitlines()
    texts = [base64.b64decode(line.split()[0]).decode(errors="replace") for line in lines]
    pieces = [text.replace(" ", "▁") for text in texts if not {"\ufffd", "\n"} & set(text)]
    special = ["<pad>", "<eos>", "<bos>", "<unk>"]
    added = [*special, *(f"<unused{number}>" for number in range(6242))]
    added += [char * count for char in "\n\t" for count in range(1, 32)]
    fallbacks = [f"<0x{byte:02X}>" for byte in range(256)]
    spellings = dict.fromkeys([*added, *fallbacks, *pieces, *"".join(pieces)])
    vocab = {spelling: number for number, spelling in enumerate(spellings)}
    merges = [
        [piece[:at], piece[at:]]
        for piece in dict.fromkeys(pieces)
        for at in range(1, len(piece))
        if piece[:at] in vocab and piece[at:] in vocab
    ]
    return document(vocab, merges, added, special)


def document(vocab, merges, added, special):
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    replace = {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": vocab[text], "content": text, "special": text in special, **flags}
            for text in added
        ],
        "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
        "pre_tokenizer": {
            "type": "Split",
            "pattern": {"String": " "},
            "behavior": "MergedWithPrevious",
            "invert": False,
        },
        "decoder": {
            "type": "Sequence",
            "decoders": [replace, {"type": "ByteFallback"}, {"type": "Fuse"}],
        },
        "model": {
            "type": "BPE",
            "unk_token": "<unk>",
            "fuse_unk": True,
            "byte_fallback": True,
            "vocab": vocab,
            "merges": merges,
        },
    }
