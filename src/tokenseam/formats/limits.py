"""Bounds on what a file may ask for, each well above any published tokenizer's needs."""

from typing import Final

MAX_FILE_BYTES: Final = 1 << 28  # a tokenizer file, or the metadata of a GGUF file
MAX_CONFIG_BYTES: Final = 1 << 25  # a config file or chat template
MAX_IDS: Final = 1 << 22
MAX_MERGES: Final = 1 << 24
MAX_ADDED_TOKENS: Final = 1 << 19
MAX_STEPS: Final = 256  # normalizers, pre-tokenizers, decoders or post-processors in one file
