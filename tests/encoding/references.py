"""Each format's own library, and small tokenizers trained in every shape that it allows."""

import io
import json
import random
from functools import cache

import sentencepiece
from sentencepiece import sentencepiece_model_pb2
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

from tests import tokenizers
from tests.formats import samples

JSON_FILES = [
    *("gpt2", "t5", "flan-t5", "xlm-roberta", "roberta", "bert", "bert-multilingual"),
    *("whisper", "smollm2", "gpt-neox", "llama3-json"),
]
SENTENCEPIECE_FILES = [
    *("mistral", "mistral-v3", "t5-sentencepiece", "xlm-roberta-sentencepiece", "english-unigram"),
]
PARTS = [
    *samples.PARTS,
    *(
        "e\u0301",
        "\u0323\u0307",
        "\u1100\u1161",
        "\u11a8",
        "ﬁ",
        "㍿",
        "Σ",
        "ΑΣ",
        "\0",
        "\xad",
        "\x7f",
    ),
    *("🇩🇪", "👩\u200d👧", "\ufe0f", "क्ष", "ｶﾞ", "¨", "\uffff", "<m>", "<s>", " <m> ", "##", "</w>"),
    *("中文中文中文", "a" * 40, " " * 19, "internationalization", "<0x41>", "<unk>", "ab", "Ġ"),
]
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
DEEPSEEK = [
    r"\p{N}{1,3}",
    "[一-龥\u3040-ゟ゠-ヿ]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
    r"| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
]
PATTERNS = [
    *(LLAMA3, *DEEPSEEK, r" ?[^(\s|[.,!?…。，、।۔،])]+", r"\s+", r" {2,}", r"\d", r"\s+$", r"^\s"),
    *(
        r"\w+\b",
        r"(?<=a)b|\d(?=(\d{3})+\b)",
        r"ab*|b(?!a)",
        r"[a-z]+?",
        r"\p{Han}|\p{Lu}\p{Ll}*",
        r".",
    ),
]
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]


def texts(count, seed=0, extra=()):
    return samples.random_texts(count, seed, extra, PARTS)


@cache
def library(name):
    if name in SENTENCEPIECE_FILES:
        return sentencepiece.SentencePieceProcessor(model_file=str(tokenizers.path(name)))
    live = Tokenizer.from_file(str(tokenizers.path(name)))
    live.no_truncation()
    live.no_padding()
    return live


@cache
def _charsmap():
    model = sentencepiece_model_pb2.ModelProto.FromString(trained_sentencepiece(0, "nmt_nfkc"))
    return model.normalizer_spec.precompiled_charsmap


def _flip(rng):
    return rng.random() < 0.5


def _pattern(rng):
    return Regex(rng.choice(PATTERNS)) if rng.random() < 0.7 else rng.choice([" ", "a", "ab", "▁"])


def _normalizer(rng):
    return rng.choice(
        [
            *(
                norm.NFC,
                norm.NFD,
                norm.NFKC,
                norm.NFKD,
                norm.Lowercase,
                norm.StripAccents,
                norm.Nmt,
            ),
            lambda: norm.Strip(_flip(rng), _flip(rng)),
            lambda: norm.Prepend(rng.choice(["▁", " ", "ab"])),
            lambda: norm.Replace(" ", "▁"),
            lambda: norm.Replace(_pattern(rng), rng.choice(["", " ", "▁", "xy"])),
            lambda: norm.Precompiled(_charsmap()),
            lambda: norm.BertNormalizer(*[_flip(rng) for _ in range(4)]),
        ]
    )()


def _pre_tokenizer(rng):
    return rng.choice(
        [
            *(pre.Whitespace, pre.WhitespaceSplit, pre.BertPreTokenizer, pre.UnicodeScripts),
            *[lambda: pre.Split(_pattern(rng), rng.choice(BEHAVIORS), rng.random() < 0.2)] * 3,
            *[lambda: pre.Metaspace("▁", rng.choice(["always", "first", "never"]), _flip(rng))] * 2,
            lambda: pre.Punctuation(rng.choice(BEHAVIORS)),
            lambda: pre.Digits(_flip(rng)),
            lambda: pre.CharDelimiterSplit(rng.choice(" a")),
            lambda: pre.FixedLength(rng.randint(1, 6)),
        ]
    )()


def _train(rng, live, is_byte_level):
    """Gives the file, with the settings that no trainer makes."""
    kind = rng.choice(["BPE"] * 3 + ["Unigram"] * 2 + ["WordPiece", "WordLevel"])
    options = {"vocab_size": 700, "special_tokens": ["<unk>", "<s>"], "show_progress": False}
    if kind == "BPE" and rng.random() < 0.2:
        options |= rng.choice([{"continuing_subword_prefix": "##"}, {"end_of_word_suffix": "</w>"}])
    if kind != "WordLevel" and is_byte_level and rng.random() < 0.8:
        options["initial_alphabet"] = pre.ByteLevel.alphabet()
    if kind == "Unigram":
        options["unk_token"] = "<unk>"
    live.model = getattr(models, kind)()
    trainer = getattr(trainers, kind.replace("BPE", "Bpe") + "Trainer")(**options)
    live.train_from_iterator(texts(rng.choice([30, 200]), rng.random()), trainer)
    file = json.loads(live.to_str())
    model = file["model"]
    if kind != "Unigram":
        model["unk_token"] = None if kind == "BPE" and rng.random() < 0.3 else "<unk>"
        model["vocab"] = {piece: number for number, piece in enumerate(model["vocab"])}  # no gaps
    if kind == "BPE":
        model |= {"fuse_unk": _flip(rng), "ignore_merges": _flip(rng)}
    if kind == "WordPiece":
        model["max_input_chars_per_word"] = rng.choice([5, 100])
    if kind in ("BPE", "Unigram") and not is_byte_level and _flip(rng):
        model["byte_fallback"] = True
        for byte in range(rng.choice([256, 256, 0xE4])):
            if kind == "BPE":
                model["vocab"].setdefault(f"<0x{byte:02X}>", len(model["vocab"]))
            else:
                model["vocab"].append([f"<0x{byte:02X}>", 0.0])
    return file


def trained_json(seed):
    """A `tokenizers` object of random steps. Its trainers take no seed, so save it."""
    rng = random.Random(seed)
    live = Tokenizer(models.BPE())
    normalizers = [_normalizer(rng) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
    steps = [_pre_tokenizer(rng) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
    if is_byte_level := rng.random() < 0.4:
        live.decoder = decoders.ByteLevel()
        step = pre.ByteLevel(add_prefix_space=_flip(rng), use_regex=_flip(rng))
        if rng.random() < 0.1:
            normalizers.append(norm.ByteLevel())
        else:
            steps.insert(len(steps) if rng.random() < 0.8 else 0, step)
    live.normalizer, live.pre_tokenizer = norm.Sequence(normalizers), pre.Sequence(steps)
    live = Tokenizer.from_str(json.dumps(_train(rng, live, is_byte_level)))
    seen = {""}
    for content in rng.sample(["<m>", "ab", "  ", "\n\n", "Hello", "中文", "aaaa", "ﬁ", "123"], 3):
        flags = ["single_word", "lstrip", "rstrip", "normalized", "special"]
        token = AddedToken(content, **{flag: rng.random() < 0.3 for flag in flags})
        # Of tokens that normalize alike, `tokenizers` takes one at random.
        if (spelling := live.normalizer.normalize_str(content)) not in seen:
            seen.add(spelling)
            live.add_tokens([token])
    ends = ("<unk>", 0), ("<s>", 1)
    live.post_processor = rng.choice(
        [
            processors.Sequence([]),
            processors.TemplateProcessing("<s> $A <unk> <unk>", special_tokens=ends),
            processors.BertProcessing(*ends),
            processors.RobertaProcessing(*ends, _flip(rng), _flip(rng)),
            processors.ByteLevel(trim_offsets=_flip(rng)),
        ]
    )
    return live


def trained_sentencepiece(seed, rule=None):
    """A model file of random settings."""
    rng, file = random.Random(seed), io.BytesIO()
    kind = rng.choice(["bpe", "bpe", "unigram", "unigram", "char", "word"])
    flags = ["add_dummy_prefix", "remove_extra_whitespaces", "split_by_whitespace", "split_digits"]
    flags += ["split_by_unicode_script", "allow_whitespace_only_pieces", "byte_fallback"]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=texts(300, seed),
        model_writer=file,
        model_type=kind,
        vocab_size=800,
        hard_vocab_limit=False,
        character_coverage=0.98,
        normalization_rule_name=rule or rng.choice(["identity", "nmt_nfkc", "nfkc_cf"]),
        treat_whitespace_as_suffix=rng.random() < 0.15,
        user_defined_symbols=rng.sample(
            ["<m>", "ab", "▁▁", "\n\n", "中文", "ﬁ"], rng.randint(0, 3)
        ),
        num_threads=1,
        minloglevel=2,
        **{flag: _flip(rng) for flag in flags},
    )
    model = sentencepiece_model_pb2.ModelProto.FromString(file.getvalue())
    if rng.random() < 0.2:
        for piece in model.pieces:
            if piece.type == piece.NORMAL and len(piece.piece) > 1 and rng.random() < 0.2:
                piece.type = piece.UNUSED
    return model.SerializeToString()
