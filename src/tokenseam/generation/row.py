"""One output, from its prompt to its result. It runs until it needs logits, and waits for them."""

from collections.abc import Generator
from typing import Final

import numpy as np

from tokenseam.constraints.basic import text as any_text
from tokenseam.constraints.constraint import Constraint
from tokenseam.constraints.matcher import Matcher
from tokenseam.decoding.stream import Stream
from tokenseam.errors import ConstraintError, GenerationError
from tokenseam.generation import healing
from tokenseam.generation.backend import Logits
from tokenseam.generation.banned import BannedPhrases
from tokenseam.generation.options import Options
from tokenseam.generation.prompts import Prompt
from tokenseam.generation.result import Generation, TokenLogprob
from tokenseam.generation.rules import Rules
from tokenseam.generation.sampling import Ids, Sampler, logprob
from tokenseam.tokenizer import Tokenizer

MOST_REJECTIONS: Final = 1000


class Job:
    """What the rows of one call share."""

    def __init__(self, tokenizer: Tokenizer, logits_size: int, options: Options) -> None:
        self.tokenizer = tokenizer
        self.decoder = tokenizer._decoder
        self.logits_size = logits_size
        self.options = options
        self.end_ids = sorted(tokenizer.eos_ids)
        self.banned = BannedPhrases(self.decoder, options.banned) if options.banned else None


class Row:
    def __init__(self, job: Job, prompt: Prompt, constraint: Constraint | None, index: int) -> None:
        self.job = job
        self.options = job.options
        self.prompt = prompt
        self.constraint = constraint
        self.sampler = Sampler(job.options, index)
        self.context = prompt.ids  # what the model starts from
        self.unread: list[int] = []  # what it has yet to read after that
        self.ids: list[int] = []
        self.pieces: list[str] = []
        self.result: Generation | None = None
        self._logprobs: list[tuple[int, TokenLogprob]] = []  # each with its offset in the text
        self._healed = False
        # Where tokens end between characters: the characters, and the tokens, up to there.
        self._boundaries: list[tuple[int, int]] = []
        # Enough ids to tell whether a character is unfinished.
        self._recent = [] if prompt.new_text else prompt.before[-3:]
        self.rules = self._rules(prompt.before, "")
        self.stream = self._stream("")
        if job.banned is not None:
            self.rules.ban_state = job.banned.start(job.decoder.unfinished_tail(self._recent))
        self._replacements = self._find_replacements() if prompt.heal else None
        self._steps = self._run()

    def start(self) -> None:
        next(self._steps, None)

    def resume(self, logits: Logits) -> None:
        """Takes the logits that follow all of `unread`."""
        try:
            self._steps.send(logits)
        except StopIteration:
            return

    def _rules(self, before: list[int], prefix: str) -> Rules:
        """The rules for what follows `before`: the rest of the prompt, `prefix`, then output."""
        job, new_text = self.job, self.prompt.new_text
        vocabulary = job.tokenizer.vocabulary
        constraint = self.constraint or any_text()
        matcher = Matcher(
            job.tokenizer,
            healing.Prefixed(prefix, constraint) if prefix else constraint,
            logits_size=job.logits_size,
            prompt=before,
            new_text=new_text,
            max_tokens=self.prompt.budget if self.options.close else None,
        )
        hidden = b" " if new_text and vocabulary.dummy_space else prefix.encode()
        return Rules(vocabulary, matcher, job.logits_size, job.banned, hidden)

    def _stream(self, prefix: str) -> Stream:
        def is_complete(text: str) -> bool:
            for characters, taken in reversed(self._boundaries):
                if 0 < characters <= len(text):
                    return self.rules.matcher._accepts_after(taken, text[characters:])
            return self.rules.matcher.accepts_text(prefix + text)

        options = self.options
        return Stream(
            self.job.decoder,
            self.prompt.before,
            options.stop,
            options.include_stop,
            options.min_tokens,
            self.prompt.new_text,
            skip_special=False,  # A control token can come only where the constraint names it.
            accept_stop=is_complete if self.constraint and options.stop else None,
            overlap=len(prefix.encode()),
        )

    def _find_replacements(self) -> tuple[Rules, str, Ids] | None:
        """The allowed tokens that can take the place of the prompt's last, if there are any."""
        vocabulary, before = self.job.tokenizer.vocabulary, self.prompt.before
        text = healing.replaceable_text(self.job.decoder, before)
        if not text or self.prompt.budget == 0:
            return None
        try:
            rules = self._rules(before[:-1], text)
        except ConstraintError:  # The budget has no room for that text as well.
            return None
        longer = healing.longer_tokens(vocabulary, text.encode())
        longer = longer[np.isin(longer, rules.allowed(), kind="table")]
        if len(longer) == 0:
            return None
        self.context = before[:-1]
        return rules, text, longer

    def _run(self) -> Generator[None, Logits, None]:
        if self._replacements is not None:
            self._heal((yield), *self._replacements)
        forced: list[int] = []
        while len(self.ids) < self.prompt.budget and self.stream.stopped is None:
            allowed = self._allowed()
            if self.options.skip_forced and not forced:
                forced = self._forced(allowed)
            if forced and not (forced[0] in allowed and self.rules.leads_on(forced[0])):
                forced = []
            logits = (yield) if self.options.logprobs or not forced else None
            token = forced.pop(0) if forced else None
            if token is None:
                assert logits is not None
                token = self._pick(logits, allowed)
            if not self._fits(token):
                if not self.job.decoder.unfinished_tail(self._recent):
                    break
                # The character under way has room, but not the next, which this token starts.
                fitting = allowed[[self._fits(other) for other in allowed.tolist()]]
                if len(fitting) == 0:
                    break
                logits = (yield) if logits is None else logits
                token, forced = self._pick(logits, fitting), []
            self._take(token, logits)
        self._finish()

    def _heal(self, logits: Logits, rules: Rules, text: str, longer: Ids) -> None:
        """Lets the model write the prompt's last token again, or a longer one."""
        last = self.prompt.before[-1]
        candidates = [other for other in longer.tolist() if self._fits(other)]
        token = last
        if candidates and logits[candidates].max() != -np.inf:
            token = self.sampler.pick(logits, np.array([last, *candidates]))
        if token == last or not rules.leads_on(token):
            self.unread.append(last)
            return
        self._healed = True
        self.rules = rules
        self.stream = self._stream(text)
        self._take(token, logits)

    def _allowed(self) -> Ids:
        allowed = self.rules.allowed()
        if len(allowed) == 0:
            raise self._dead_end()
        if len(self.ids) < self.options.min_tokens and self.rules.matcher.is_complete:
            allowed = allowed[~np.isin(allowed, self.job.end_ids)]
            if len(allowed) == 0:
                raise GenerationError(
                    f"no token is allowed: the output must end after {len(self.ids)} tokens, but "
                    f"min_tokens is {self.options.min_tokens}; lower it or loosen the constraint"
                )
        return allowed

    def _forced(self, allowed: Ids) -> list[int]:
        if len(allowed) <= len(self.job.end_ids) and set(allowed) <= set(self.job.end_ids):
            return [int(allowed[0])]
        return list(self.rules.matcher.forced_tokens())

    def _pick(self, logits: Logits, allowed: Ids) -> int:
        for _ in range(min(len(allowed), MOST_REJECTIONS)):
            token = self.sampler.pick(logits, allowed)
            if self.rules.leads_on(token):
                return token
            allowed = allowed[allowed != token]
        raise self._dead_end()

    def _dead_end(self) -> GenerationError:
        cause = "a banned phrase" if self.job.banned else "an id that the model has no logit for"
        return GenerationError(
            f"no token is allowed after {''.join(self.pieces)[-60:]!r}: from there the constraint "
            f"needs {cause}"
        )

    def _fits(self, token: int) -> bool:
        """Whether any character that a token leaves unfinished can be finished in the budget."""
        spare = self.prompt.budget - len(self.ids) - 1
        if spare >= 3 or self.options.close:
            return True
        tail = self.job.decoder.unfinished_tail([*self._recent, token])
        return not tail or 2 + (tail[0] >= 0xE0) + (tail[0] >= 0xF0) - len(tail) <= spare

    def _take(self, token: int, logits: Logits | None) -> None:
        if self.options.logprobs and logits is not None:
            entry = logprob(self.job.tokenizer.vocabulary, logits, token, self.options.top_logprobs)
            self._logprobs.append((self.stream.characters, entry))
        self.rules.advance(token)
        self.ids.append(token)
        self.unread.append(token)
        self._recent = [*self._recent[-2:], token]
        self.pieces.append(self.stream.push(token))
        if self.options.stop and not self.job.decoder.unfinished_tail(self._recent):
            self._boundaries.append((self.stream.characters, len(self.ids)))

    def _finish(self) -> None:
        stopped, matcher = self.stream.stopped, self.rules.matcher
        last = self.stream.finish()
        if stopped is None and self.job.decoder.unfinished_tail(self._recent):
            last = last.removesuffix("\ufffd")  # Half a character is no text.
        self.pieces.append(last)
        text = "".join(self.pieces)
        logprobs = [entry for offset, entry in self._logprobs if offset < len(text)]
        self.result = Generation(
            text=text,
            ids=self.ids,
            complete=stopped is not None or matcher.is_complete,
            finish_reason=stopped.reason if stopped else "length",
            stop=stopped.text if stopped and stopped.reason == "stop" else None,
            narrowed=matcher.was_narrowed,
            healed=self._healed,
            logprobs=logprobs if self.options.logprobs else None,
            prompt_ids=self.context if self._healed else self.prompt.ids,
            constraint=self.constraint,
        )
