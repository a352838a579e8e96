"""Hash tables of integers, for automata whose states are integers."""

import cython

if not cython.compiled:
    from tokenseam.native import I32, Int, IntVector, Long


class TripleMap:
    """Maps three int32 keys to a value that is not negative."""

    def __init__(self, slot_count: int = 64) -> None:
        self.slots = IntVector(4 * slot_count)
        self.count = 0
        self.mask = slot_count - 1

    def find(self, a: Int, b: Int, c: Int) -> Int:
        """Where the key is, or would go. A slot is the key and its value plus one."""
        slots: I32 = self.slots.data
        first: Long = a
        second: Long = b
        third: Long = c
        mixed: Long = first * 0x3C6EF35F + second * 0x2545F491 + third * 0x1B873593
        slot: Int = (mixed ^ (mixed >> 23)) & self.mask
        while slots[4 * slot + 3] != 0 and (
            slots[4 * slot] != a or slots[4 * slot + 1] != b or slots[4 * slot + 2] != c
        ):
            slot = (slot + 1) & self.mask
        return 4 * slot

    def get(self, a: Int, b: Int, c: Int) -> Int:
        """The value, or -1."""
        return self.slots.data[self.find(a, b, c) + 3] - 1

    def put(self, a: Int, b: Int, c: Int, value: Int) -> Int:
        """Sets the value and returns the one that it replaces, or -1."""
        if 2 * self.count > self.mask:
            self.resize(4 * (self.mask + 1) if self.mask < 0xFFFF else 2 * (self.mask + 1))
        at: Int = self.find(a, b, c)
        slots: I32 = self.slots.data
        previous: Int = slots[at + 3] - 1
        self.count += previous < 0
        slots[at] = a
        slots[at + 1] = b
        slots[at + 2] = c
        slots[at + 3] = value + 1
        return previous

    def resize(self, slot_count: Int) -> Int:
        old: IntVector = self.slots
        old_count: Int = self.mask + 1
        self.slots = IntVector(4 * slot_count)
        self.mask = slot_count - 1
        self.count = 0
        data: I32 = old.data
        at: Int
        for at in range(0, 4 * old_count, 4):
            if data[at + 3]:
                self.put(data[at], data[at + 1], data[at + 2], data[at + 3] - 1)
        return 0

    def bytes_used(self) -> Long:
        return 4 * self.slots.capacity


class Interner:
    """Numbers lists of integers from 0, equal lists alike.

    List `n` is `items[starts[n]:starts[n + 1]]`.
    """

    def __init__(self, slot_count: int = 64) -> None:
        self.items = IntVector(4 * slot_count)
        self.starts = IntVector(slot_count)
        self.starts.push(0)
        self.slots = IntVector(2 * slot_count)
        self.count = 0
        self.hashed = 0
        self.mask = slot_count - 1

    def intern(self, values: I32, start: Int, stop: Int) -> Int:
        """The number of `values[start:stop]`, which lies outside `items`."""
        mixed: Long = stop - start
        at: Int
        factor: Long = 0x2545F491
        # A sum of products, so that no item waits for the one before it.
        for at in range(start, stop):
            factor = (factor + 0x1B873593) & 0x7FFFFFFF
            mixed += ((values[at] + factor) * (values[at] ^ factor >> 3) >> 11) & 0x7FFFFFFF
        digest: Int = (mixed ^ mixed >> 16) & 0x7FFFFFFF
        slots: I32 = self.slots.data
        slot: Int = digest & self.mask
        while slots[2 * slot + 1] != 0:
            if slots[2 * slot] == digest:
                number: Int = slots[2 * slot + 1] - 1
                shift: Int = self.starts.data[number] - start
                if self.starts.data[number + 1] == stop + shift:
                    items: I32 = self.items.data
                    at = start
                    while at < stop and items[at + shift] == values[at]:
                        at += 1
                    if at == stop:
                        return number
            slot = (slot + 1) & self.mask
        slots[2 * slot] = digest
        slots[2 * slot + 1] = self.count + 1
        self.hashed += 1
        if 2 * self.hashed > self.mask:
            self.rehash()
        return self.append(values, start, stop)

    def append(self, values: I32, start: Int, stop: Int) -> Int:
        """Numbers a list that will never be given again, and so needs no slot."""
        self.items.extend(values, start, stop)
        self.starts.push(self.items.size)
        self.count += 1
        return self.count - 1

    def rehash(self) -> Int:
        old: IntVector = self.slots
        old_count: Int = self.mask + 1
        slot_count: Int = (4 if old_count < 0xFFFF else 2) * old_count
        self.slots = IntVector(2 * slot_count)
        self.mask = slot_count - 1
        slots: I32 = self.slots.data
        at: Int
        for at in range(0, 2 * old_count, 2):
            if old.data[at + 1]:
                slot: Int = old.data[at] & self.mask
                while slots[2 * slot + 1]:
                    slot = (slot + 1) & self.mask
                slots[2 * slot] = old.data[at]
                slots[2 * slot + 1] = old.data[at + 1]
        return 0

    def bytes_used(self) -> Long:
        return 4 * (self.items.capacity + self.starts.capacity + self.slots.capacity)
