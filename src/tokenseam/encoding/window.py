# cython: annotation_typing=False, infer_types=True, cdivision=True
"""Lets a text be encoded a part at a time, with the ids that it would get as a whole.

Each part goes through the stages with some text on either side. This stage, just before the model,
then keeps only the spans between two *cuts*: places where a word or an atom starts. The last cut is
taken many cuts before the end, where the missing text can no longer change it. The next part's
context starts with a word, or else at a cut in a very long one, so the splitters are in step with
what they did before.
"""

import cython

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.encoding.seams import Seams
    from tokenseam.encoding.stage import Job, Stage, Text

_MARGIN_CUTS = 16
_LONG_WORD = 1 << 14


class Window(Stage):
    def __init__(self, job: Job, seams: Seams, margin: int) -> None:
        """`margin` is the least number of characters on either side."""
        Stage.__init__(self, job)
        self.seams = seams
        self.margin = margin
        self.start = 0  # the origin of the first cut
        self.is_last = False
        self.stop = 0  # set to that of the last cut, or to `start` if there is none
        self.context = 0  # set to that of the cut that the next part should start at
        self.span = 0

    def run(self, text: Text, spans: Buffer) -> int:
        ints = spans.ints
        self.spans.size = 0
        self.stop, self.context = self.start, 0
        self.job.resumes = self.job.pauses = False
        if not spans.size:
            return self.following.run(text, self.spans)
        stop = ints[spans.size - 2]
        if not self.is_last:
            self.span = spans.size - 3
            stop = self._cut_before(text, spans, stop)
            context = self._cut_before(text, spans, stop) if stop > 0 else 0
            if stop <= 0 or text.origin(stop) <= self.start:
                return self.following.run(text, self.spans)
            if context > 0 and context - ints[self.span] < _LONG_WORD:
                context = ints[self.span]
            self.stop = text.origin(stop)
            self.context = text.origin(context) if context > 0 else 0
        for at in range(0, spans.size, 3):
            low, high = ints[at], min(ints[at + 1], stop)
            while low < high and text.origin(low) < self.start:
                low += 1
            if low < high:
                self.job.resumes |= low > ints[at]
                self.job.pauses |= high < ints[at + 1]
                self.spans.push_span(low, high, ints[at + 2])
        return self.following.run(text, self.spans)

    def _cut_before(self, text: Text, spans: Buffer, at: int) -> int:
        """A cut well before `at`, or 0. Moves `span` back to the span that it is in."""
        chars, limit, cuts = text.chars.ints, text.origin(at - 1) - self.margin, 0
        has_seams = self.seams is not None and not self.job.has_escapes
        while self.span >= 0:
            start = spans.ints[self.span]
            is_divisible = has_seams and not spans.ints[self.span + 2]
            at = min(at, spans.ints[self.span + 1]) if is_divisible else min(at, start + 1)
            while at > max(start, 1):
                at -= 1
                if at == start:  # Added tokens overlap where one strips the next.
                    is_cut = self.span == 0 or spans.ints[self.span - 2] <= start
                else:
                    is_cut = not self.seams.joins(chars[at - 1], chars[at])
                if is_cut and text.origin_stop(at - 1) <= text.origin(at):
                    cuts += 1
                    if cuts >= _MARGIN_CUTS and text.origin(at) <= limit:
                        return at
            self.span -= 3
        return 0
