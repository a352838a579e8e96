"""Regular expressions as interned integers: the states of the lazy automata.

The constructors simplify as they go. That keeps the derivatives of a term finite in number, and
makes equal states of different patterns one integer, so that they share what is cached for them.
"""

from collections.abc import Iterable, Sequence

import cython

from tokenseam.errors import LimitError

if not cython.compiled:
    from tokenseam.automata.partitions import Partitions
    from tokenseam.automata.tables import Interner
    from tokenseam.native import I32, Int, IntVector, Long

NOTHING = 0
EMPTY = 1
ANY_CHAR = 2
ANY_TEXT = 3
FAR = 1 << 30  # a count or length that stands for "no bound"

# Kinds, with their parts.
CHARS = 0  # partition, cell
WORDS = 1  # first word, stop word, letters already read
SEQUENCE = 2  # head, tail
EITHER = 3  # terms, sorted
REPEAT = 4  # body, low, high
BOTH = 5  # terms, sorted
COMPLEMENT = 6  # body
LENGTH = 7  # body, low, high
MULTIPLE = 8  # modulus, remainder so far
AHEAD = 9  # what the rest of the text must match
BEHIND = 10  # the state that the text so far has led to

# Flags. A term that is neither LIVE nor DEAD has yet to be searched.
NULLABLE = 1
LIVE = 2
DEAD = 4
PLAIN = 8  # it and its derivatives are live unless NOTHING, and `least` is exact
HAS_AHEAD = 16
HAS_BEHIND = 32
LOOKS = HAS_AHEAD | HAS_BEHIND
UNDYING = 64  # any text can be carried on into a match
OPEN = 128  # any text can be carried on into a match that stays one whatever follows
CLOSED = 256  # whatever follows a match leaves it a match

_MAX_ITEMS = cython.declare(Int, 1 << 26)
_MAX_MERGED = cython.declare(Int, 24)  # merging alternatives is quadratic


@cython.cfunc
def _capped(length: Long) -> Int:
    return min(length, FAR)


@cython.cfunc
def _sort(values: I32, start: Int, stop: Int) -> Int:
    """Shell's sort: as quick as insertion on the usual few values, and never quadratic."""
    gap: Int = 1
    at: Int
    while 3 * gap < stop - start:
        gap = 3 * gap + 1
    while gap:
        for at in range(start + gap, stop):
            value: Int = values[at]
            hole: Int = at
            while hole - gap >= start and values[hole - gap] > value:
                values[hole] = values[hole - gap]
                hole -= gap
            values[hole] = value
        gap //= 3
    return 0


class Terms:
    def __init__(self) -> None:
        self.partitions = Partitions()
        self.table = Interner()
        self.flags = IntVector()
        self.least = IntVector()  # bounds on the length of a match
        self.most = IntVector()
        self.complements = IntVector()
        self.letters = IntVector()  # of all words, each followed by -1
        self.word_starts = IntVector()
        self.word_starts.push(0)
        self.stack = IntVector()  # parts gathered for `join`
        self.key = IntVector()
        self.key.push(EITHER)
        self.describe(self.table.intern(self.key.data, 0, 1))
        self.make(WORDS, 0, 0, 0)
        self.make(CHARS, 0, 0, 0)
        self.make(REPEAT, ANY_CHAR, 0, FAR)

    def kind(self, term: Int) -> Int:
        return self.table.items.data[self.table.starts.data[term]]

    def part(self, term: Int, index: Int) -> Int:
        return self.table.items.data[self.table.starts.data[term] + 1 + index]

    def part_count(self, term: Int) -> Int:
        return self.table.starts.data[term + 1] - self.table.starts.data[term] - 1

    def subterm_count(self, term: Int) -> Int:
        """How many of the first parts are terms."""
        kind: Int = self.kind(term)
        if kind in (EITHER, BOTH):
            return self.part_count(term)
        return 0 if kind in (CHARS, WORDS, MULTIPLE) else 2 if kind == SEQUENCE else 1

    def letter(self, word: Int, depth: Int) -> Int:
        return self.letters.data[self.word_starts.data[word] + depth]

    def make(self, kind: Int, a: Int, b: Int, c: Int) -> Int:
        key: I32 = self.key.data
        key[0] = kind
        key[1] = a
        key[2] = b
        key[3] = c
        # A place in a list of words is reached in one way alone, and complements have their own
        # index. Keys make many of both, and the hash table is large and cold.
        if kind in (WORDS, COMPLEMENT):
            return self.describe(self.table.append(key, 0, 4))
        return self.describe(self.table.intern(key, 0, 4))

    def describe(self, term: Int) -> Int:
        """Works out the flags and lengths of a term that is new, and returns the term."""
        if term < self.flags.size:
            return term
        kind: Int = self.kind(term)
        flags: I32 = self.flags.data
        own: Int = LIVE | PLAIN
        least: Long = 0
        most: Long = 0
        at: Int
        part: Int
        if kind == CHARS:
            least = most = 1
        elif kind == WORDS:
            least = FAR if term != EMPTY else 0
            for at in range(self.part(term, 0), self.part(term, 1)):
                size: Int = self.word_starts.data[at + 1] - self.word_starts.data[at] - 1
                least = min(least, size - self.part(term, 2))
                most = max(most, size - self.part(term, 2))
            own |= NULLABLE if least == 0 else 0
        elif kind == EITHER:
            own = PLAIN if term != NOTHING else DEAD
            least = FAR
            for at in range(self.part_count(term)):
                part = self.part(term, at)
                own = (own & (flags[part] | ~PLAIN)) | (flags[part] & (NULLABLE | LIVE | LOOKS))
                least = min(least, self.least.data[part])
                most = max(most, self.most.data[part])
        elif kind == BOTH:
            own = NULLABLE
            most = FAR
            for at in range(self.part_count(term)):
                part = self.part(term, at)
                own = (own & (flags[part] | ~NULLABLE)) | (flags[part] & HAS_BEHIND)
                least = max(least, self.least.data[part])
                most = min(most, self.most.data[part])
        elif kind == MULTIPLE:
            own = LIVE | (NULLABLE if self.part(term, 1) == 0 else 0)
            most = FAR
        else:
            part = self.part(term, 0)
            body: Int = flags[part]
            low: Long = self.part(term, 1)
            high: Long = self.part(term, 2)
            least = self.least.data[part]
            most = self.most.data[part]
            if kind == SEQUENCE:
                tail: Int = self.part(term, 1)
                own = (body & flags[tail] & (NULLABLE | own)) | ((body | flags[tail]) & LOOKS)
                own &= ~LIVE if own & LOOKS else ~0
                least += self.least.data[tail]
                most += self.most.data[tail]
            elif kind == REPEAT:
                own = (body & ~DEAD & ~(LIVE if body & LOOKS else 0)) | (0 if low else NULLABLE)
                least *= low
                most *= high
            elif kind == LENGTH:
                own = body & (HAS_BEHIND | (0 if low else NULLABLE))
                own |= LIVE if body & PLAIN and low <= least <= high else 0
                least = max(least, low)
                most = min(most, high)
            elif kind == COMPLEMENT:
                own = ((body ^ NULLABLE) & (NULLABLE | HAS_BEHIND)) | (LIVE if most < FAR else 0)
                least = 0
                most = FAR
            else:
                own = body & (NULLABLE | HAS_BEHIND) | (HAS_AHEAD if kind == AHEAD else HAS_BEHIND)
                least = most = 0
        own &= ~(UNDYING | OPEN | CLOSED)
        own |= 0 if own & LOOKS else self.endurance(term)
        if own & (NULLABLE | UNDYING):
            own |= LIVE
        elif least > most and most < FAR:
            own = own & ~LIVE | DEAD
        self.flags.push(own)
        self.least.push(_capped(least))
        self.most.push(_capped(most))
        if self.table.items.size > _MAX_ITEMS:
            raise LimitError("a pattern has too many states to follow; simplify it")
        return term

    def endurance(self, term: Int) -> Int:
        """The flags UNDYING, OPEN and CLOSED, where the parts of a term make them plain to see."""
        kind: Int = self.kind(term)
        flags: I32 = self.flags.data
        if kind == REPEAT and self.part(term, 0) == ANY_CHAR and self.part(term, 2) == FAR:
            return UNDYING | OPEN | CLOSED
        if kind == COMPLEMENT:
            finite: cython.bint = self.most.data[self.part(term, 0)] < FAR
            return UNDYING | OPEN if finite else 0
        if kind == SEQUENCE:
            tail: Int = flags[self.part(term, 1)]
            if not (flags[self.part(term, 0)] & UNDYING and tail & LIVE):
                return tail & CLOSED
            return UNDYING | (OPEN | CLOSED if tail & CLOSED else 0)
        if kind not in (EITHER, BOTH) or term == NOTHING:
            return 0
        some: Int = 0
        every: Int = UNDYING | OPEN | CLOSED
        not_open: Int = 0
        at: Int
        for at in range(self.part_count(term)):
            some |= flags[self.part(term, at)]
            every &= flags[self.part(term, at)]
            not_open += not flags[self.part(term, at)] & OPEN
        if kind == EITHER:
            return some & (UNDYING | OPEN) | every & CLOSED
        return every if not_open < 2 else every & CLOSED

    def chars(self, bounds: Sequence[int]) -> Int:
        if not bounds:
            return NOTHING
        partition: Int = self.partitions.of_set(bounds)
        return self.make(CHARS, partition, self.partitions.cell_of(partition, bounds[0]), 0)

    def add_words(self, texts: Iterable[str]) -> Int:
        """A term for texts that are sorted and distinct."""
        first: Int = self.word_starts.size - 1
        text: str
        for text in texts:
            for letter in text:
                self.letters.push(ord(letter))
            self.letters.push(-1)
            self.word_starts.push(self.letters.size)
        return self.words(first, self.word_starts.size - 1, 0)

    def words(self, first: Int, stop: Int, depth: Int) -> Int:
        if first == stop:
            return NOTHING
        if first + 1 == stop and self.letter(first, depth) < 0:
            return EMPTY
        return self.make(WORDS, first, stop, depth)

    def sequence(self, head: Int, tail: Int) -> Int:
        if head == NOTHING or tail == NOTHING:
            return NOTHING
        if head == EMPTY or tail == EMPTY:
            return tail if head == EMPTY else head
        flags: I32 = self.flags.data
        if (tail == ANY_TEXT and flags[head] & (NULLABLE | LOOKS) == NULLABLE) or (
            head == ANY_TEXT and flags[tail] & (NULLABLE | LOOKS) == NULLABLE
        ):
            return ANY_TEXT
        if flags[head] & HAS_AHEAD:
            # Look-aheads that start at one place become one, or a loop would pile them up.
            if self.kind(head) == SEQUENCE and self.kind(self.part(head, 0)) == AHEAD:
                return self.sequence(self.part(head, 0), self.sequence(self.part(head, 1), tail))
            follower: Int = self.part(tail, 0) if self.kind(tail) == SEQUENCE else tail
            if self.kind(head) == AHEAD and self.kind(follower) == AHEAD:
                head = self.look(AHEAD, self.pair(BOTH, self.part(head, 0), self.part(follower, 0)))
                return head if follower == tail else self.sequence(head, self.part(tail, 1))
        return self.make(SEQUENCE, head, tail, 0)

    def repeat(self, body: Int, low: Int, high: Int) -> Int:
        if high == 0 or body == EMPTY:
            return EMPTY
        if body == NOTHING:
            return NOTHING if low else EMPTY
        if body == ANY_TEXT or low == high == 1:
            return body
        if self.flags.data[body] & (NULLABLE | LOOKS) == NULLABLE:
            low = 0
        return self.make(REPEAT, body, low, high)

    def complement(self, body: Int) -> Int:
        if body in (NOTHING, ANY_TEXT):
            return ANY_TEXT if body == NOTHING else NOTHING
        if body == EMPTY:
            return self.repeat(ANY_CHAR, 1, FAR)
        if self.kind(body) == COMPLEMENT:
            return self.part(body, 0)
        if body >= self.complements.size:
            self.complements.grow(self.table.count - self.complements.size, 0)
        if not self.complements.data[body]:
            self.complements.data[body] = self.make(COMPLEMENT, body, 0, 0)
        return self.complements.data[body]

    def length(self, body: Int, low: Int, high: Int) -> Int:
        least: Int = self.least.data[body]
        most: Int = self.most.data[body]
        if body == NOTHING or least > high or most < low:
            return NOTHING
        if low <= least and most <= high:
            return body
        if self.kind(body) == REPEAT and self.kind(self.part(body, 0)) == CHARS:
            return self.repeat(self.part(body, 0), max(low, least), min(high, most))
        return self.make(LENGTH, body, low if low > least else 0, high if high < most else FAR)

    def look(self, kind: Int, body: Int) -> Int:
        if body in (NOTHING, ANY_TEXT):
            return NOTHING if body == NOTHING else EMPTY
        return self.make(kind, body, 0, 0)

    def pair(self, kind: Int, left: Int, right: Int) -> Int:
        """EITHER or BOTH of two terms."""
        neutral: Int = NOTHING if kind == EITHER else ANY_TEXT
        if left in (neutral, right):
            return right
        if right == neutral:
            return left
        mark: Int = self.stack.size
        self.gather(kind, left)
        self.gather(kind, right)
        return self.join(kind, mark)

    def gather(self, kind: Int, term: Int) -> Int:
        """Puts a part on the stack for `join`."""
        if self.kind(term) == kind:
            starts: I32 = self.table.starts.data
            return self.stack.extend(self.table.items.data, starts[term] + 1, starts[term + 1])
        return 0 if kind == BOTH and term == ANY_TEXT else self.stack.push(term)

    def join(self, kind: Int, mark: Int) -> Int:
        """EITHER or BOTH of the parts gathered since the stack had `mark` items."""
        stack: IntVector = self.stack
        if kind == EITHER and 1 < stack.size - mark <= _MAX_MERGED:
            self.merge_alternatives(mark)
        absorbing: Int = ANY_TEXT if kind == EITHER else NOTHING
        stack.push(0)
        parts: I32 = stack.data
        stop: Int = stack.size - 1
        stack.size = mark
        _sort(parts, mark, stop)
        kept: Int = mark
        previous: Int = kind
        at: Int
        # Distinct parts move up one place, behind the kind.
        for at in range(mark, stop):
            part: Int = parts[at]
            if part == absorbing:
                return absorbing
            if at == mark or part != previous:
                parts[kept] = previous
                previous = part
                kept += 1
        parts[kept] = previous
        if kept - mark < 2:
            return previous if kept > mark else NOTHING if kind == EITHER else ANY_TEXT
        return self.describe(self.table.intern(parts, mark, kept + 1))

    def rebuilt(self, term: Int, mark: Int) -> Int:
        """A term with its subterms replaced by those pushed since the stack had `mark` items."""
        stack: IntVector = self.stack
        kind: Int = self.kind(term)
        at: Int
        if kind in (EITHER, BOTH):
            stop: Int = stack.size
            for at in range(mark, stop):
                self.gather(kind, stack.data[at])
            term = self.join(kind, stop)
            stack.size = mark
            return term
        stack.size = mark
        body: Int = stack.data[mark]
        if kind == SEQUENCE:
            return self.sequence(body, stack.data[mark + 1])
        if kind == REPEAT:
            return self.repeat(body, self.part(term, 1), self.part(term, 2))
        if kind == LENGTH:
            return self.length(body, self.part(term, 1), self.part(term, 2))
        return self.complement(body) if kind == COMPLEMENT else self.look(kind, body)

    def merge_alternatives(self, mark: Int) -> Int:
        stack: IntVector = self.stack
        _sort(stack.data, mark, stack.size)
        first: Int = mark
        while first < stack.size:
            second: Int = first + 1
            while second < stack.size:
                union: Int = self.merged(stack.data[first], stack.data[second])
                if union < 0:
                    second += 1
                else:
                    stack.data[first] = union
                    stack.size -= 1
                    stack.data[second] = stack.data[stack.size]
            first += 1
        return 0

    def merged(self, left: Int, right: Int) -> Int:
        """One term for two alternatives, or -1. Without it, nested counts multiply the states."""
        kind: Int = self.kind(left)
        if left == right:
            return left
        if kind != self.kind(right) or kind not in (SEQUENCE, REPEAT):
            return -1
        head: Int = self.part(left, 0)
        if kind == SEQUENCE and self.part(left, 1) == self.part(right, 1):
            return self.sequence(self.pair(EITHER, head, self.part(right, 0)), self.part(left, 1))
        if head != self.part(right, 0):
            return -1
        if kind == SEQUENCE:
            if self.kind(self.part(left, 1)) != REPEAT:
                return -1
            tail: Int = self.merged(self.part(left, 1), self.part(right, 1))
            return -1 if tail < 0 else self.sequence(head, tail)
        if max(self.part(left, 1), self.part(right, 1)) - 1 > min(
            self.part(left, 2), self.part(right, 2)
        ):
            return -1
        low: Int = min(self.part(left, 1), self.part(right, 1))
        return self.repeat(head, low, max(self.part(left, 2), self.part(right, 2)))

    def bytes_used(self) -> Long:
        vectors: Long = 4 * self.flags.capacity + self.letters.capacity + self.word_starts.capacity
        return 4 * vectors + self.table.bytes_used() + self.partitions.bytes_used()
