"""The search for a shortest input on which two tokenizers give different ids."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, Literal, get_args

from tokenseam.audit.probes import Probes
from tokenseam.audit.variants import encoded, steps_alone, unequal, words_alone
from tokenseam.errors import EncodeError
from tokenseam.spec import PieceType, TokenizerSpec, Unigram
from tokenseam.tokenizer import Tokenizer

Cause = Literal["real", "unicode-version", "rounding", "special-by-spelling"]

_MOST_SHRUNK: Final = 12  # of each family of probes
_MOST_READ: Final = 5000
_SINGLE_PRECISION: Final = 2.0**-23


@dataclass(frozen=True)
class Witness:
    """`encode(text, add_special, parse_special, errors="ignore")` gives `a_ids` and `b_ids`."""

    text: str
    a_ids: tuple[int, ...]
    b_ids: tuple[int, ...]
    add_special: bool = False
    parse_special: bool = False


def _simplicity(text: str) -> tuple[int, bool, int, bool, str]:
    return len(text), not text.isprintable(), len(text.encode()), not text.isalpha(), text


def overruled(spec: TokenizerSpec, other: TokenizerSpec) -> set[int]:
    """Tokens that both files call text, and that llama.cpp takes for control by their spelling."""
    stated = spec.provenance.details.get("stated_types", b"")
    flagged = {token.id for token in spec.added_tokens if token.special}
    flagged -= {token.id for token in other.added_tokens}
    return {n for n in flagged if stated[n : n + 1] == bytes([PieceType.NORMAL])} - {
        claim.value for claim in spec.provenance.bos_claims + spec.provenance.eos_claims
    }


def _refuses(tok: Tokenizer, witness: Witness) -> bool:
    try:
        tok.encode(witness.text, False, witness.parse_special)
    except EncodeError:
        return True
    return False


class Search:
    """After `run`, `found` has the shortest input seen for each cause of a difference."""

    def __init__(self, a: Tokenizer, b: Tokenizer) -> None:
        self.a, self.b = a, b
        for tok in (a, b):
            tok.encode("")  # Its error for a pattern that cannot be run says whose it is.
        self.probes = Probes(a.spec, b.spec)
        self.found: dict[Cause, Witness] = {}
        self.count = 0
        self._overruled = overruled(a.spec, b.spec) | overruled(b.spec, a.spec)

    def run(self, progress: Callable[[float], None]) -> None:
        probes = self.probes
        families = [probes.characters, probes.scalar_blocks, probes.short_texts, probes.tokens]
        families += [probes.added_tokens, probes.rivals, probes.runs, probes.mixtures]
        if probes.rewrite:
            families.append(probes.sequences)
        if not probes.share_steps:
            families += [probes.tokens_in_context, probes.matches_in_tokens, probes.unsettled]
        for done, family in enumerate(families):
            progress(done / len(families))
            texts = family()
            self._try(texts, False)
            if family == probes.added_tokens:
                self._try(texts, True)
            # The first families hold every text of one character, and the plain ones of two.
            if "real" in self.found and len(self.found["real"].text) <= (1 if done < 2 else 2):
                break

    def blame(self, witness: Witness) -> str:
        """Names the first stage at which the two part ways."""
        text, specs = witness.text, (self.a.spec, self.b.spec)
        added = {token.id for spec in specs for token in spec.added_tokens}
        added -= {getattr(spec.model, "unk_id", None) for spec in specs}
        if not added.isdisjoint(witness.a_ids + witness.b_ids):
            return "they read an added token, or the text beside it, differently"
        given = [bytes(steps_alone(spec).encode(text, errors="ignore")) for spec in specs]
        if len({side.replace("▁".encode(), b" ") for side in given}) > 1:
            return "they normalize it differently"
        words = [words_alone(spec).encode_with_offsets(text, errors="ignore") for spec in specs]
        if words[0] != words[1]:
            return "they split it into different words"
        return "their models spell it differently"

    def _try(self, texts: list[str], parse_special: bool) -> None:
        self.count += len(texts)
        rows = unequal(*(encoded(tok, texts, parse_special) for tok in (self.a, self.b)))
        differing = sorted([texts[row] for row in rows], key=len)
        settled = [text for text in differing if self.probes.alphabet.is_settled(text)]
        left = dict.fromkeys(get_args(Cause), 2) | {"real": _MOST_SHRUNK}
        for text in settled[:_MOST_READ] + differing[:2]:
            cause = self._cause(self._witness(text, parse_special))
            if cause == "unicode-version" and left[cause]:
                # The difference may well remain without the new characters.
                text = self._shrunk(text, parse_special, {"real", cause})
                cause = self._cause(self._witness(text, parse_special))
            if cause and left[cause]:
                left[cause] -= 1
                self._keep(cause, self._shrunk(text, parse_special, {cause}), parse_special)
            if not left["real"]:
                break

    def _keep(self, cause: Cause, text: str, parse_special: bool) -> None:
        if cause not in self.found or _simplicity(text) < _simplicity(self.found[cause].text):
            self.found[cause] = self._witness(text, parse_special)

    def _witness(self, text: str, parse_special: bool) -> Witness:
        a_ids, b_ids = (
            tok.encode(text, False, parse_special, "ignore") for tok in (self.a, self.b)
        )
        return Witness(text, tuple(a_ids), tuple(b_ids), False, parse_special)

    def _cause(self, witness: Witness) -> Cause | None:
        if witness.a_ids == witness.b_ids or all(
            _refuses(tok, witness) for tok in (self.a, self.b)
        ):
            return None
        if witness.parse_special and self._overruled.intersection(witness.a_ids + witness.b_ids):
            return "special-by-spelling"
        if self._is_tie(witness):
            return "rounding"
        return "real" if self.probes.alphabet.is_settled(witness.text) else "unicode-version"

    def _is_tie(self, witness: Witness) -> bool:
        """Libraries add a Unigram model's scores in different precisions, which decides ties."""
        a, b = self.a.spec, self.b.spec
        is_unigram = isinstance(a.model, Unigram) and isinstance(b.model, Unigram)
        scores, others = a.model.pieces.scores or (), b.model.pieces.scores or ()
        odd = set(witness.a_ids) ^ set(witness.b_ids)
        every = witness.a_ids + witness.b_ids
        if not is_unigram or a.library == b.library or max(every) >= min(len(scores), len(others)):
            return False
        if any(abs(scores[n] - others[n]) > 1e-5 or a.vocabulary.kinds[n] for n in odd):
            return False
        if self.a.decode_bytes(witness.a_ids) != self.a.decode_bytes(witness.b_ids):
            return False
        gap = sum(scores[n] for n in witness.a_ids) - sum(scores[n] for n in witness.b_ids)
        size = sum(abs(scores[n]) for n in witness.a_ids)
        return abs(gap) <= size * len(every) * _SINGLE_PRECISION

    def _shrunk(self, text: str, parse_special: bool, causes: set[Cause]) -> str:
        """Takes out stretches, the longest first, until no character can go."""

        def shows(candidate: str) -> bool:
            return self._cause(self._witness(candidate, parse_special)) in causes

        before = ""
        while text != before:
            before, width = text, len(text) // 2
            while width:
                at = 0
                while at < len(text):
                    if shows(shorter := text[:at] + text[at + width :]):
                        text = shorter
                    else:
                        at += 1 if width < 5 else width
                width = width - 1 if width < 5 else width // 2
        return text
