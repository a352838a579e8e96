# cython: annotation_typing=False, infer_types=True, cdivision=True
"""Finds the matches of a pattern, and splits or rewrites text at them.

The scanner never stops at the end of a match: its table goes straight on into the next one, and a
cut is written at every character and kept only where the table says so. No branch depends on the
text until a match turns out to have ended further back. That match is then run again with care.
As each step waits for the one before, a second table makes them in strides of two.

A pattern such as `\\s+$` can run far and fail, from each start in turn. The careful run notes the
state that it failed in at each position, and gives up on meeting it there again, which keeps the
whole scan linear.
"""

from collections.abc import Callable, Iterable

import cython

from tokenseam.encoding import split_table

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.encoding.stage import Job, Rewriter, Stage, Text, buffer_of
    from tokenseam.native import I32, i32, u8

_FAR = 16


class Finder:
    """Asks a Python function for the matches."""

    def __init__(self, job: Job, search: Callable[[str], Iterable[tuple[int, int]]] | None) -> None:
        self.search = search
        # Where each match and each gap between matches stops, doubled, plus 1 for a match.
        self.cuts = job.buffer()

    def find(self, text: Text, start: int, stop: int) -> int:
        with cython.gil:
            self._search(text, start, stop)
        return 0

    def _search(self, text: Text, start: int, stop: int) -> int:
        assert self.search
        self.cuts.size = 0
        done = start
        for low, high in self.search(text.string(start, stop)):
            if done < start + low:
                self.cuts.push(2 * (start + low))
            done = start + high
            self.cuts.push(2 * done + 1)
        return self.cuts.push(2 * stop) if done < stop else 0


class Scanner(Finder):
    def __init__(self, job: Job, table: split_table.SplitTable) -> None:
        Finder.__init__(self, job, None)
        self.table = table
        self.classes, self.end = u8(table.classes), table.width - 1
        self.steps, self.accepts = i32(table.steps), u8(table.accepts)
        self.onward, self.actions = i32(table.onward), u8(table.actions)
        self.in_gap = split_table.GAP * table.width
        self.at_start = split_table.START * table.width
        self.failures = job.buffer()
        # Strides are indexed by a state's number << `shift` | the two classes.
        self.shift = (table.width**2 - 1).bit_length()
        size = len(table.onward) // table.width << self.shift
        self.has_strides = size <= 1 << 16
        self.strides = Buffer(size // 2 if self.has_strides else 0, False)
        self.stride_actions = Buffer(size if self.has_strides else 0, False)
        self._add_strides(len(table.onward) if self.has_strides else 0)

    def _add_strides(self, entries: int) -> None:
        """A stride's action is four bytes: its count of cuts, or 3 to back up, and where."""
        width, record = self.end + 1, self.stride_actions.octets
        for entry in range(entries):
            row = entry // width << self.shift | entry % width * width
            for kind in range(width):
                second = self.onward[entry] + kind
                action, then, place = self.actions[entry], self.actions[second], row + kind
                earlier = action >> 1 & 3 if action & 1 else 2 + (then >> 1 & 3)
                record[4 * place] = 3 if (action | then) & 8 else (action & 1) + (then & 1)
                record[4 * place + 1], record[4 * place + 2] = earlier, 2 + (then >> 1 & 3)
                self.strides.shorts[place] = self.onward[second] // width << self.shift

    def find(self, text: Text, start: int, stop: int) -> int:
        self.cuts.size = 0
        if stop - start >= self.cuts.capacity:
            self.cuts.room(stop - start + 1)
        chars, cuts = text.chars.ints, self.cuts.ints
        classes, onward, actions = self.classes, self.onward, self.actions
        at, count, state = start, 0, self.at_start
        self.noted = 0
        while True:
            if self.has_strides and at + 1 < stop:
                self.cuts.size, self.state = count, state
                at = self._stride(chars, at, stop - 1)
                count, state = self.cuts.size, self.state
            while at < stop:
                entry = state + classes[chars[at]]
                action = actions[entry]
                if action == 8:
                    break
                cuts[count] = 2 * at - 1 + (action >> 1)
                count += action & 1
                state = onward[entry]
                at += 1
            if at == stop and actions[state + self.end] != 8:
                cuts[count] = 2 * at - 1 + (actions[state + self.end] >> 1)
                self.cuts.size = count + (actions[state + self.end] & 1)
                return 0
            self.cuts.size = count
            at = self._back_up(chars, cuts[count - 1] >> 1 if count else start, stop)
            count, state = self.cuts.size, self.at_start
            if not cuts[count - 1] & 1:
                count, state = count - 1, self.in_gap

    def _stride(self, chars: I32, at: int, last: int) -> int:
        """Goes on from `state` while that needs no backing up, and returns where it got to."""
        classes, strides, actions = self.classes, self.strides.shorts, self.stride_actions.octets
        cuts, count, width = self.cuts.ints, self.cuts.size, self.end + 1
        state = (
            cython.cast(cython.uint, self.state) // cython.cast(cython.uint, width) << self.shift
        )
        while at < last:
            entry = state | classes[chars[at]] * width + classes[chars[at + 1]]
            action, state = actions[4 * entry], strides[entry]
            if action == 3:
                state = entry
                break
            earlier, later = actions[4 * entry + 1], actions[4 * entry + 2]
            cuts[count], cuts[count + 1] = 2 * at - 1 + earlier, 2 * at - 1 + later
            count += action
            at += 2
        self.cuts.size, self.state = count, (state >> self.shift) * width
        return at

    def _back_up(self, chars: I32, start: int, stop: int) -> int:
        """Cuts with care from `start` until little has been read past the last cut."""
        cuts, classes, steps, accepts = self.cuts.ints, self.classes, self.steps, self.accepts
        while True:
            at, end, state = start, start, self.at_start
            while state and not (at < self.noted and self.failures.ints[at] == state):
                entry = state + (classes[chars[at]] if at < stop else self.end)
                end = at if accepts[entry] else end
                state = steps[entry] if at < stop else 0
                at += 1
            if at - end > _FAR:
                self._note_failure(chars, start, end, min(at, stop))
            count = self.cuts.size
            if end == start and count and not cuts[count - 1] & 1:
                count -= 1
            cuts[count] = 2 * end + 1 if end > start else 2 * start + 2
            self.cuts.size = count + 1
            start = cuts[count] >> 1
            if self.noted - start <= _FAR:
                return start

    def _note_failure(self, chars: I32, start: int, end: int, stop: int) -> int:
        self.failures.size = self.noted
        self.failures.room(stop)
        state = self.at_start
        for at in range(start, stop):
            self.failures.ints[at] = state if at > end else 0
            state = self.steps[state + self.classes[chars[at]]]
        self.noted = max(self.noted, stop)
        return 0


class Splitter(Stage):
    """Splits at the matches of a pattern, or with `invert` at the gaps between them."""

    def __init__(self, job: Job, finder: Finder, behavior: str, invert: bool) -> None:
        """Behavior "lost" is "removed", for text that should not have been there."""
        Stage.__init__(self, job)
        self.finder = finder
        self.invert = invert
        self.loses = behavior == "lost"
        self.removes = behavior in ("removed", "lost")
        # A bit for each (the last part is a delimiter, this part is) in which the two are joined.
        joins = {"merged_with_previous": 0b0010, "merged_with_next": 0b0100, "contiguous": 0b1001}
        self.joins = joins.get(behavior, 0)

    def run(self, text: Text, spans: Buffer) -> int:
        self.spans.size = 0
        for at in range(0, spans.size, 3):
            start, stop = spans.ints[at], spans.ints[at + 1]
            if spans.ints[at + 2]:
                self.spans.push_span(start, stop, spans.ints[at + 2])
                continue
            self.finder.find(text, start, stop)
            if self.spans.size + 3 * self.finder.cuts.size + 3 > self.spans.capacity:
                self.spans.room(3 * self.finder.cuts.size + 3)
            if self.joins:
                self._join(start)
            elif self._keep(start) and self.loses:
                self._report_loss(text, start)
        return self.following.run(text, self.spans)

    def _keep(self, start: int) -> int:
        """Returns whether a delimiter was removed, if any are."""
        cuts, out, size = self.finder.cuts.ints, self.spans.ints, self.spans.size
        invert, removes = self.invert, self.removes
        if not removes and self.finder.search is None:  # Every part is kept, and none is empty.
            for at in range(self.finder.cuts.size):
                out[size + 3 * at] = start
                out[size + 3 * at + 1] = start = cuts[at] >> 1
                out[size + 3 * at + 2] = 0
            self.spans.size = size + 3 * self.finder.cuts.size
            return 0
        delimiters = 0
        for at in range(self.finder.cuts.size):
            stop, is_delimiter = cuts[at] >> 1, cuts[at] & 1 ^ invert
            out[size] = start
            out[size + 1] = stop
            out[size + 2] = 0
            size += 3 * ((stop > start) & ~(removes & is_delimiter))
            delimiters |= is_delimiter
            start = stop
        self.spans.size = size
        return delimiters

    def _join(self, start: int) -> None:
        cuts, count = self.finder.cuts.ints, self.finder.cuts.size
        out, size = self.spans.ints, self.spans.size
        for at in range(count):
            stop = cuts[at] >> 1
            pair = 2 * (cuts[at] & 1 ^ self.invert) + (cuts[at + 1] & 1 ^ self.invert)
            ends_here = (at + 1 == count) | (~self.joins >> pair & 1)
            out[size] = start
            out[size + 1] = stop
            out[size + 2] = 0
            size += 3 * (ends_here & (stop > start))
            start = stop if ends_here else start
        self.spans.size = size

    def _report_loss(self, text: Text, start: int) -> None:
        cuts = self.finder.cuts.ints
        for at in range(self.finder.cuts.size):
            if cuts[at] & 1 ^ self.invert and self.job.lost < 0:
                self.job.lost = text.origin(start)
            start = cuts[at] >> 1


class MarkSplitter(Stage):
    """Starts a word at each mark."""

    def __init__(self, job: Job, mark: str) -> None:
        Stage.__init__(self, job)
        self.mark = ord(mark)

    def run(self, text: Text, spans: Buffer) -> int:
        chars, ints, mark = text.chars.ints, spans.ints, self.mark
        inner = cython.declare(cython.int, 0)
        for at in range(text.chars.size):
            inner += chars[at] == mark
        self.spans.size = size = 0
        self.spans.room(3 * inner + spans.size + 3)
        for span in range(0, spans.size, 3):
            inner -= chars[ints[span]] == mark
        if not inner:
            return self.following.run(text, spans)
        out = self.spans.ints
        for span in range(0, spans.size, 3):
            out[size], tag = ints[span], ints[span + 2]
            for at in range(ints[span] + 1, 0 if tag else ints[span + 1]):
                out[size + 1] = out[size + 3] = at
                out[size + 2] = 0
                size += 3 * (chars[at] == mark)
            out[size + 1], out[size + 2] = ints[span + 1], tag
            size += 3
        self.spans.size = size
        return self.following.run(text, self.spans)


class Replacer(Rewriter):
    def __init__(self, job: Job, finder: Finder, content: str) -> None:
        Rewriter.__init__(self, job)
        self.finder = finder
        self.content = buffer_of(content)

    def rewrite(self, text: Text, start: int, stop: int) -> int:
        self.finder.find(text, start, stop)
        done = start
        for at in range(self.finder.cuts.size):
            cut = self.finder.cuts.ints[at]
            if cut & 1:
                self.out.extend(self.content, 0, self.content.size)
                # As in `tokenizers`, the new text stands for the last character of the old.
                last = max(start, (cut >> 1) - 1)
                self.out.trace_all(text, last, last + 1)
            else:
                self.out.copy(text, done, cut >> 1)
            done = cut >> 1
        return 0
