"""Follows one output through a constraint, and says which tokens may come next."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from operator import index
from typing import Any, SupportsIndex

import cython

from tokenseam.constraints.buffers import logits_shape
from tokenseam.constraints.constraint import Constraint
from tokenseam.decoding.start import starts_new_text
from tokenseam.errors import ArgumentError, ConstraintError
from tokenseam.tokenizer import Tokenizer

if not cython.compiled:
    from tokenseam.automata.terms import FAR
    from tokenseam.constraints.buffers import apply_masks, mask_view
    from tokenseam.constraints.engine.arena import Arena
    from tokenseam.constraints.engine.bitsets import clear_words, copy_words
    from tokenseam.constraints.engine.forcing import forced_ids, is_whole_text
    from tokenseam.constraints.engine.lookahead import Lookahead
    from tokenseam.constraints.engine.masks import Masks
    from tokenseam.constraints.engine.parser import COMPLETE, FINISHED, FRESH, Parser
    from tokenseam.constraints.engine.registry import arena_for, masks_for
    from tokenseam.native import U32, Bits, Int, IntVector, u8, u32


@cython.cfunc
def _count(value: Any, name: str) -> Int:
    try:
        if 0 <= index(value) < FAR:
            return index(value)
    except TypeError:
        pass
    raise ArgumentError(f"{name} must be a whole number from 0 to {FAR - 1:,}, not {value!r}")


class Matcher:
    """One output's place in a constraint. Use one matcher from one thread at a time.

    `prompt` and `new_text` say whether the output starts a text, as for `Tokenizer.stream`. With
    `max_tokens`, masks narrow so that the text is complete within that many tokens.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        constraint: Constraint,
        logits_size: Any = None,
        prompt: Iterable[SupportsIndex] = (),
        new_text: Any = None,
        *,
        max_tokens: Any = None,
    ) -> None:
        if not isinstance(tokenizer, Tokenizer):
            raise ArgumentError(f"{type(tokenizer).__name__} is no tokenizer; pass ts.load(it)")
        if not isinstance(constraint, Constraint):
            raise ArgumentError(
                f"{type(constraint).__name__} is no constraint; "
                "pass the result of ts.regex, ts.choice, ts.json_schema or ts.grammar"
            )
        vocabulary = tokenizer.vocabulary
        if not vocabulary.eos_ids:
            raise ConstraintError(
                "the tokenizer has no end token, so a constrained text could never end; "
                "name one with ts.load(..., eos_ids=[...])"
            )
        ids: Any = prompt.tolist() if hasattr(prompt, "tolist") else prompt
        if not isinstance(ids, Iterable) or isinstance(ids, str | bytes):
            raise ArgumentError(f"prompt must be token ids, not a {type(prompt).__name__}")
        ids = list(ids)
        starts_text = starts_new_text(vocabulary, ids, new_text)
        tail = b"" if starts_text else tokenizer._decoder.unfinished_tail(ids)
        root = constraint.root_after(partial(tokenizer.decode_bytes, ids, skip_special=False))
        self.tokenizer = tokenizer
        self.constraint = constraint
        self.arena: Arena = arena_for(tokenizer)
        with self.arena.lock:
            self.masks: Masks = masks_for(self.arena, constraint, root)
            self.parser: Parser = self.masks.parser
            self.logits_size = self.check_width(
                len(vocabulary) if logits_size is None else logits_size
            )
            self.begin(starts_text and vocabulary.dummy_space, tail, max_tokens)
        self.last_out: Any = None

    def begin(self, fresh: cython.bint, tail: bytes, max_tokens: Any) -> Int:
        parser: Parser = self.parser
        self.first_narrowed = FAR
        self.budget = FAR if max_tokens is None else _count(max_tokens, "max_tokens")
        needs_lookahead = parser.program.needs_verifying or max_tokens is not None
        lookahead: Any = Lookahead(self.masks) if needs_lookahead else None
        self.lookahead: Lookahead = lookahead
        state: Int = parser.start
        if state and fresh:
            state = parser.with_flags(state, FRESH)
        if not state or (needs_lookahead and not self.lookahead.admits(state, state, FAR)):
            char = parser.program.unspellable
            if not state and not char:
                raise ConstraintError(f"no text matches {self.constraint!r}; loosen it")
            reason = f": no token holds {char!r} (U+{ord(char):04X})" if char else ""
            raise ConstraintError(
                f"this vocabulary cannot spell any text that matches {self.constraint!r}{reason}; "
                "change the constraint, or use a model whose tokenizer has byte fallback"
            )
        if tail:
            state = parser.read(state, u8(tail), 0, len(tail))
            if not state:
                raise ConstraintError(
                    f"the prompt ends inside a character ({tail.hex(' ')}) that cannot start a "
                    f"text for {self.constraint!r}; end the prompt at a character's boundary"
                )
        state = self.past_deadlines(state, 0)
        if max_tokens is not None:
            if self.lookahead.cost(state, self.budget) > self.budget:
                raise ConstraintError(
                    f"no text for {self.constraint!r} was found that fits in max_tokens="
                    f"{self.budget}; allow more tokens"
                )
            # The last token is kept for an end token, if the text can do without it.
            self.budget -= self.lookahead.cost(state, FAR) < self.budget
        self.history = IntVector(64)
        return self.history.push(state)

    def check_width(self, width: Any) -> Int:
        size: Int = _count(width, "logits_size")
        needed: Int = max(self.arena.needed_width, self.parser.program.widest_token + 1)
        if size < needed:
            raise ArgumentError(
                f"there are {size:,} logits, but the tokenizer needs {needed:,}; "
                "use the model's own tokenizer"
            )
        return size

    def state(self) -> Int:
        return self.history.data[self.history.size - 1]

    def room(self, taken: Int) -> Int:
        return FAR if self.budget == FAR else self.budget - taken - 1

    def next_state(self, state: Int, taken: Int, token: Any) -> Int:
        """The state after one more token than `taken`, or 0. The caller holds the lock."""
        number: Int
        try:
            number = token if type(token) is int else index(token)
        except OverflowError:
            return 0
        except TypeError:
            raise ArgumentError(f"a token id must be an integer, not {token!r}") from None
        if not 0 <= number < min(self.arena.text.size, self.logits_size):
            return 0
        target: Int = self.parser.take(state, number)
        if target in (0, self.parser.finished):
            return target
        if self.lookahead is not None and not self.lookahead.admits(
            state, target, self.room(taken)
        ):
            return 0
        return self.past_deadlines(target, taken + 1)

    def past_deadlines(self, state: Int, taken: Int) -> Int:
        parser: Parser = self.parser
        at: Int
        for at in range(parser.program.deadlines.size):
            if parser.program.deadlines.data[at] <= taken:
                target: Int = parser.step(state, 256 + self.arena.text.size + at)
                if target and (self.lookahead is None or self.lookahead.admits(state, target, FAR)):
                    state = parser.with_flags(target, parser.flags(state) & FRESH)
        return state

    def fill(self, out: U32, count: Int, width: Int) -> Int:
        """Writes `count` words, which are enough for `width` logits."""
        words: Int = self.arena.text.words
        whole: U32 = out
        if count < words:
            scratch = bytearray(4 * words)
            whole = u32(scratch)
        with self.arena.lock:
            if self.lookahead is None:
                self.masks.fill(self.state(), whole)
            elif self.lookahead.fill(self.state(), self.room(self.history.size - 1), whole):
                self.first_narrowed = min(self.first_narrowed, self.history.size)
        if count < words:
            copy_words(out, whole, count)
        if width < self.arena.text.size:
            words = (width + 31) >> 5
            one: Bits = 1
            out[words - 1] &= (one << (width - 32 * (words - 1))) - 1
        return clear_words(out, words, count)

    def fill_mask(self, out: Any) -> None:
        """Writes the allowed tokens as int32s: token `t` is bit `t % 32` of word `t // 32`."""
        if out is not self.last_out or out is None:
            # The view keeps the memory in place, so the same array needs no second check.
            self.last_view = mask_view(out, (self.logits_size + 31) >> 5)
            self.last_words = u32(self.last_view)
            self.last_count = self.last_view.shape[-1]
            self.last_out = out if self.last_view.obj is out else None
        self.fill(self.last_words, self.last_count, self.logits_size)

    def apply(self, logits: Any) -> None:
        """Sets the logits of the tokens that are not allowed to minus infinity, in place."""
        rows, width = logits_shape(logits)
        if rows != 1:
            raise ArgumentError(
                f"a matcher masks one row of logits, not {rows}; use fill_masks and apply_masks"
            )
        mask = memoryview(bytearray(4 * ((self.check_width(width) + 31) >> 5))).cast("I")
        self.fill(u32(mask), len(mask), min(width, self.logits_size))
        apply_masks(logits, mask)

    def advance(self, token_id: SupportsIndex) -> bool:
        """Takes a token, or returns False with nothing changed if it is not allowed."""
        target: Int
        with self.arena.lock:
            target = self.next_state(self.state(), self.history.size - 1, token_id)
        if target:
            self.history.push(target)
        return target != 0

    def allows(self, token_id: SupportsIndex) -> bool:
        return self.check_draft((token_id,)) == 1

    def check_draft(self, ids: Any) -> int:
        """How many of some tokens could be taken in turn. Takes none."""
        if not isinstance(ids, Iterable):
            raise ArgumentError(f"a draft must be token ids, not a {type(ids).__name__}")
        draft = list(ids.tolist() if hasattr(ids, "tolist") else ids)
        state: Int = self.state()
        count: Int = 0
        with self.arena.lock:
            for token in draft:
                state = self.next_state(state, self.history.size - 1 + count, token)
                if not state:
                    break
                count += 1
        return count

    def accepts_text(self, text: Any) -> bool:
        """Whether a whole output would be complete, wherever this matcher stands."""
        if not isinstance(text, str):
            raise ArgumentError(f"text must be a str, not a {type(text).__name__}")
        data = text.encode(errors="surrogatepass")
        with self.arena.lock:
            return is_whole_text(self.parser, self.parser.start, data)

    def _accepts_after(self, taken: Any, text: Any) -> bool:
        """Whether the first `taken` tokens and then `text` would be complete."""
        if not 0 <= taken < self.history.size:
            raise IndexError(taken)
        at: Int = taken
        with self.arena.lock:
            return is_whole_text(self.parser, self.history.data[at], text.encode())

    @property
    def is_complete(self) -> bool:
        """Whether the text so far matches the constraint, so that an end token is allowed."""
        return self.parser.flags(self.state()) & COMPLETE != 0

    @property
    def is_finished(self) -> bool:
        """Whether an end token has been taken. Only end tokens are allowed after one."""
        return self.parser.flags(self.state()) & FINISHED != 0

    @property
    def was_narrowed(self) -> bool:
        """Whether `max_tokens` has taken a token out of a mask of this output."""
        return self.first_narrowed <= self.history.size

    @property
    def tokens_taken(self) -> int:
        return self.history.size - 1

    def rollback(self, n: Any = 1) -> None:
        """Takes back the last `n` tokens, end tokens included."""
        count: Int = _count(n, "n")
        if count >= self.history.size:
            raise ArgumentError(
                f"cannot roll back {count} tokens, as only {self.history.size - 1} have been taken"
            )
        self.history.size -= count
        if self.first_narrowed > self.history.size:
            self.first_narrowed = FAR

    def fork(self) -> Matcher:
        """A matcher at the same place that goes its own way."""
        twin: Matcher = Matcher.__new__(Matcher)
        twin.tokenizer = self.tokenizer
        twin.constraint = self.constraint
        twin.logits_size = self.logits_size
        twin.arena = self.arena
        twin.masks = self.masks
        twin.parser = self.parser
        twin.lookahead = self.lookahead
        twin.budget = self.budget
        twin.first_narrowed = self.first_narrowed
        twin.history = IntVector(self.history.size + 16)
        twin.history.extend(self.history.data, 0, self.history.size)
        twin.last_out = None
        return twin

    def __copy__(self) -> Matcher:
        return self.fork()

    def __deepcopy__(self, memo: object) -> Matcher:
        return self.fork()

    def forced_tokens(self) -> list[int]:
        """The natural tokens of the text that must come next, without taking them.

        A tail that a longer token could replace is held back. An end token is never among them.
        """
        ids = forced_ids(self.arena, self.masks, self.state(), self.tokenizer)
        return ids[: self.check_draft(ids)] if ids else ids


def fill_masks(matchers: Iterable[Any], out: Any) -> None:
    """Fills a row of `out` for each matcher. The row of a None allows every token."""
    rows = list(matchers) if isinstance(matchers, Iterable) else [False]
    width: Int = 1
    matcher: Matcher
    for row in rows:
        if isinstance(row, Matcher):
            width = max(width, row.logits_size)
        elif row is not None:
            raise ArgumentError("matchers must be a list with a Matcher or None for each row")
    if not rows:
        return
    view = mask_view(out, (width + 31) >> 5, len(rows))
    size = 4 * view.shape[-1]
    flat = view.cast("B")
    for at, row in enumerate(rows):
        mask = flat[at * size : (at + 1) * size]
        if row is None:
            mask[:] = b"\xff" * size
        else:
            matcher = row
            matcher.fill(u32(mask), size // 4, matcher.logits_size)
