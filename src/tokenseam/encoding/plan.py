"""The whole chain of stages for a tokenizer."""

from collections.abc import Sequence
from itertools import compress, pairwise
from typing import Final

from msgspec.structs import replace

from tokenseam import spec as data
from tokenseam.encoding import steps
from tokenseam.encoding.added import AddedTable, AddedTokens
from tokenseam.encoding.models import ModelPlan
from tokenseam.encoding.stage import CONTROL, MARKER, Collector, Job, Stage, Text
from tokenseam.encoding.steps import Maker, maker
from tokenseam.errors import EncodeError, LoadError
from tokenseam.spec import AddedToken, PieceType, TokenizerSpec
from tokenseam.vocabulary import Kind

_GUARDS: Final[dict[int, int]] = {Kind.CONTROL: CONTROL, Kind.UNKNOWN: CONTROL, Kind.MARKER: MARKER}


class Plan:
    def __init__(self, spec: TokenizerSpec) -> None:
        if spec.cannot_encode:
            raise EncodeError(spec.cannot_encode)
        self.spec = spec
        self.size = len(spec.vocabulary)
        self.added_ids = {token.id for token in spec.added_tokens}
        for token in (*self.added_ids, *spec.framing.before, *spec.framing.after):
            if not 0 <= token < self.size:
                raise LoadError(f"the tokenizer uses id {token}, outside its {self.size:,} ids")
        self._guards = spec.vocabulary.kinds.translate(
            bytes([_GUARDS.get(at, 0) for at in range(256)])
        )
        self.model = ModelPlan(spec, self._guards)
        normalizers, pre_tokenizers = steps.normalizers(spec), steps.pre_tokenizers(spec)
        raw = [token for token in spec.added_tokens if not token.normalized]
        normalized = [token for token in spec.added_tokens if token.normalized]
        self.makers = [
            *self._cutter(raw),
            *normalizers,
            *self._cutter(_normalized(normalized, normalizers)),
            *self._user_defined(),
            *pre_tokenizers,
        ]
        # Such a Metaspace asks where in the input a word started, after other steps changed it.
        self.always_tracks = any(
            isinstance(step, data.Metaspace)
            and step.prepend_scheme == "first"
            and bool(normalizers or place)
            for place, step in enumerate(spec.pre_tokenizers)
        )

    def _cutter(self, tokens: Sequence[AddedToken], only_if_rendered: bool = False) -> list[Maker]:
        tokens = [token for token in tokens if token.content]
        if not tokens:
            return []
        guards = [CONTROL if token.special else self._guards[token.id] for token in tokens]
        table = AddedTable(tokens, guards, self.spec.library == "llama.cpp")
        return [maker(AddedTokens, table, only_if_rendered)]

    def _user_defined(self) -> list[Maker]:
        """sentencepiece's BPE and char models take these first; the others just prefer them."""
        model, pieces = self.spec.model, self.spec.model.pieces
        if self.spec.library != "sentencepiece" or PieceType.USER_DEFINED not in pieces.types:
            return []
        ids = compress(range(len(pieces)), steps.flags(pieces.types, PieceType.USER_DEFINED))
        tokens = [AddedToken(at, pieces.spelling(at).decode(errors="ignore")) for at in ids]
        if isinstance(model, data.ScoreBPE | data.CharLevel):
            return self._cutter(tokens)
        # A rendered chat bans markers from the model, so the template's own must be cut out.
        return self._cutter([token for token in tokens if self._guards[token.id]], True)


def chain(stages: Sequence[Stage]) -> Stage:
    """Links stages and returns the first."""
    for stage, following in pairwise(stages):
        stage.link(following)
    return stages[0]


def _normalized(tokens: list[AddedToken], normalizers: list[Maker]) -> list[AddedToken]:
    if not (tokens and normalizers):
        return tokens
    job = Job()
    collector, text = Collector(job), Text(job)
    first = chain([*[make(job) for make in normalizers], collector])
    return [
        replace(token, content=collector.normalize(first, text, token.content))
        for token in tokens
        if token.content
    ]
