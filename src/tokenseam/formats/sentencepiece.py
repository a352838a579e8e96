"""SentencePiece models: the protocol buffer that sentencepiece_model.proto describes."""

from typing import Any

from tokenseam import spec
from tokenseam.errors import LoadError
from tokenseam.formats.binary_scan import scan_fields, scan_pieces
from tokenseam.formats.draft import Draft, numbers_of, pieces_of
from tokenseam.vocabulary import Kind

_TRAINER, _NORMALIZER, _DENORMALIZER = 2, 3, 5
_MODELS: dict[int, Any] = {1: spec.Unigram, 2: spec.ScoreBPE, 3: spec.WordLevel, 4: spec.CharLevel}


class _Settings:
    def __init__(self, message: bytes) -> None:
        self.fields = scan_fields(message)

    def get(self, number: int, default: Any) -> Any:
        """A field of the wrong wire type is an unknown field, as in every protobuf reader."""
        value = self.fields.get(number)
        is_same_type = value is not None and isinstance(value, bytes) == isinstance(default, bytes)
        return type(default)(value) if is_same_type else default


def read_sentencepiece(data: bytes) -> Draft:
    spellings, scores, types, messages = scan_pieces(data)
    if _TRAINER not in messages or _NORMALIZER not in messages:
        raise LoadError("the SentencePiece model ends before its settings; fetch it again")
    trainer, normalizer = _Settings(messages[_TRAINER]), _Settings(messages[_NORMALIZER])
    if _Settings(messages.get(_DENORMALIZER, b"")).get(2, b""):
        raise LoadError(
            "denormalizer_spec rewrites decoded text, so a token has no bytes of its own; "
            "train the model without denormalization rules"
        )
    model_type = trainer.get(3, 1)
    if model_type not in _MODELS:
        raise LoadError(f"trainer_spec.model_type is {model_type}, which is not defined")
    if types.count(spec.PieceType.UNKNOWN) != 1:
        raise LoadError("a SentencePiece model must have exactly one piece typed as unknown")
    if (token_id := spellings.first_ill_formed()) is not None:
        raise LoadError(f"piece {token_id} is not UTF-8")
    unk_id = types.index(spec.PieceType.UNKNOWN)
    model = _MODELS[model_type](pieces_of(spellings, types, scores), unk_id, trainer.get(35, False))

    texts = spellings.replaced("▁".encode(), b" ")
    draft = Draft("sentencepiece", "sentencepiece", model, spellings, texts, types)
    draft.add_byte_pieces()
    for token_id in (unk_id, *numbers_of(types, spec.PieceType.CONTROL)):
        if spellings[token_id]:
            draft.add_control(token_id, spellings[token_id].decode())
    step = spec.SentencePieceNormalizer(
        charsmap=normalizer.get(2, b""),
        add_dummy_prefix=normalizer.get(3, True),
        remove_extra_whitespaces=normalizer.get(4, True),
        escape_whitespaces=normalizer.get(5, True),
        treat_whitespace_as_suffix=trainer.get(24, False),
    )
    draft.normalizers = (step,)
    draft.dummy_space = step.add_dummy_prefix and not step.treat_whitespace_as_suffix
    draft.details["normalizer_name"] = normalizer.get(1, b"").decode(errors="replace")

    def control(number: int, default: bytes) -> int | None:
        found = draft.find(trainer.get(number, default).decode())
        return found if found is not None and draft.kinds[found] == Kind.CONTROL else None

    draft.name_token("unk_token", unk_id)
    draft.name_token("pad_token", control(48, b"<pad>"))
    draft.bos_id = control(46, b"<s>")
    if draft.bos_id is not None:
        draft.bos_claims.append(spec.Claim("sentencepiece", "bos_piece", draft.bos_id))
    if (eos_id := control(47, b"</s>")) is not None:
        draft.eos_claims.append(spec.Claim("sentencepiece", "eos_piece", eos_id))
        draft.eos_ids.add(eos_id)
    return draft
