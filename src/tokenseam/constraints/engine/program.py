"""A grammar's nodes as integer tables for one vocabulary, with its empty branches known.

Node 0 is the root. A leaf has a state: that of its lexeme, or `~offset` for a literal, whose
symbols stand at that offset in `symbols`, followed by -1. A symbol is a byte, 256 plus the id of a
token that is not text, or a deadline, numbered after those.
"""

import cython

from tokenseam.constraints import form
from tokenseam.errors import ConstraintError
from tokenseam.vocabulary import Kind

if not cython.compiled:
    from tokenseam.automata.interning import Interning
    from tokenseam.automata.lexemes import QUOTED, TEXT, Lexemes, state_of
    from tokenseam.automata.terms import ANY_CHAR, FAR
    from tokenseam.constraints.engine.arena import Arena
    from tokenseam.constraints.form import Node
    from tokenseam.native import I32, Int, IntVector, Long

# A row of the table is: kind, flags, first child (or a leaf's state), number of children.
LEAF = 0
SEQUENCE = form.SEQUENCE
EITHER = form.EITHER
REPEAT = form.REPEAT
RULE = form.RULE
_LITERAL = cython.declare(Int, form.LITERAL)
_LEXEME = cython.declare(Int, form.LEXEME)
_STRING_REST = cython.declare(Int, form.STRING_REST)
_TOKEN = cython.declare(Int, form.TOKEN)
_MARKERS = cython.declare(Int, form.MARKERS)

PRODUCTIVE = 1
NULLABLE = 2
SHARED = 4  # more than one edge leads here


class Program:
    def __init__(self, arena: Arena, root: Node) -> None:
        self.arena = arena
        self.lexemes: Lexemes = arena.passages.lexemes
        self.nodes: list[Node] = []
        self.table = IntVector(512)
        self.children = IntVector(256)
        self.symbols = IntVector(256)
        self.deadlines = IntVector(2)
        self.named = IntVector(2)  # the tokens that are symbols
        self.needs_verifying = arena.spelling.always_verify
        self.unspellable = ""  # a character that some branch was dropped for
        self.widest_token = -1
        self.read(root)
        self.spread(PRODUCTIVE)
        self.spread(NULLABLE)

    def read(self, root: Node) -> Int:
        numbers: dict[Node, int] = {root: 0}
        self.nodes.append(root)
        self.table.grow(4, 0)
        self.table.data[1] = SHARED
        index: Int = 0
        number: Int
        while index < len(self.nodes):
            node: Node = self.nodes[index]
            if node.kind in (_TOKEN, _MARKERS):
                node = self.nodes[index] = self.resolved(node)
            if node.kind < SEQUENCE:
                self.add_leaf(index, node)
            else:
                self.table.data[4 * index] = node.kind
                self.table.data[4 * index + 2] = self.children.size
                self.table.data[4 * index + 3] = len(node.parts)
                for part in node.parts:
                    number = numbers.setdefault(part, len(self.nodes))
                    self.children.push(number)
                    if number == len(self.nodes):
                        self.nodes.append(part)
                        self.table.grow(4, 0)
                    else:
                        self.table.data[4 * number + 1] |= SHARED
            index += 1
        return 0

    def add_leaf(self, index: Int, node: Node) -> Int:
        if node.kind in (_LEXEME, _STRING_REST):
            return self.add_lexeme(index, node)
        if node.kind == _LITERAL:
            spelling = self.arena.spelling
            if not self.arena.plain.spells(node.value):
                self.unspellable = self.unspellable or spelling.missing_from(node.value)
                return 0
            if self.arena.has_bound_chars and spelling.has_bound(node.value):
                self.needs_verifying = True
        else:
            self.table.data[4 * index + 2] = ~self.symbols.size
            if node.kind == _TOKEN:
                self.symbols.push(256 + node.value)
                self.named.push(node.value)
                self.widest_token = max(self.widest_token, node.value)
            else:
                self.symbols.push(256 + self.arena.text.size + self.deadlines.size)
                self.deadlines.push(min(node.low, FAR))
            self.symbols.push(-1)
        self.table.data[4 * index + 1] |= PRODUCTIVE
        return 0

    def add_lexeme(self, index: Int, node: Node) -> Int:
        spelling = self.arena.spelling
        quoted: cython.bint = node.kind == _STRING_REST
        interning: Interning = self.arena.quoted if quoted else self.arena.plain
        term: Int = self.lexemes.automaton.pruned(interning.term_of(node.value, 0))
        if self.arena.plain.alphabet_char != ANY_CHAR or self.arena.has_bound_chars:
            if term == 0:
                self.unspellable = self.unspellable or spelling.missing_in(node.value)
            elif not self.needs_verifying:
                self.needs_verifying = spelling.must_verify(node.value, quoted)
        state: Int = state_of(term, QUOTED if quoted else TEXT)
        self.table.data[4 * index + 2] = state
        if state:
            self.table.data[4 * index + 1] |= PRODUCTIVE | (NULLABLE * self.lexemes.accepts(state))
        return 0

    def resolved(self, node: Node) -> Node:
        """What a node that names tokens means in this vocabulary. A token that stays has an id."""
        vocabulary = self.arena.text.vocabulary
        if node.kind == _MARKERS:
            excluded = {name.encode() if isinstance(name, str) else name for name in node.value}
            for name in node.value:
                if name in range(len(vocabulary)) and self.arena.text.is_text[name]:
                    raise ConstraintError(
                        f"the constraint excludes the token {name}, which is ordinary text that "
                        "other tokens can spell; exclude its text instead"
                    )
            markers = [
                form.token(token)
                for token in self.arena.markers
                if token not in vocabulary.eos_ids
                and excluded.isdisjoint((token, vocabulary.token_bytes(token)))
            ]
            return form.either(*markers)
        name = node.value
        token = self.arena.named_tokens.get(name.encode()) if isinstance(name, str) else name
        if token is None or not 0 <= token < len(vocabulary):
            fault = "is no control token or marker of this vocabulary; check its spelling"
        elif token in vocabulary.eos_ids:
            fault = "ends generation, and is allowed wherever the text is complete; leave it out"
        elif vocabulary.kinds[token] in (Kind.MARKER, Kind.CONTROL):
            return form.token(token)
        else:
            fault = "is not text that can stand alone; name another token"
            if self.arena.text.is_text[token]:
                data = vocabulary.token_bytes(token)
                if data.decode(errors="ignore").encode() == data:
                    return form.literal(data.decode())
        if node.low or token in vocabulary.eos_ids:
            raise ConstraintError(f"the constraint names the token {name!r}, which {fault}")
        return form.NOTHING

    def spread(self, flag: Int) -> Int:
        """Gives a flag to every node that can be made of nodes that have it."""
        count: Int = len(self.nodes)
        table: I32 = self.table.data
        edges: Int = self.children.size
        scratch: IntVector = IntVector(3 * count + 2 * edges)
        # By node: children still wanted, the last edge to it plus one, and a stack. Then by edge:
        # the edge before it to the same child plus one, and its parent.
        work: I32 = scratch.data
        top: Int = 2 * count
        index: Int
        edge: Int
        for index in range(count):
            kind: Int = table[4 * index]
            first: Int = table[4 * index + 2]
            for edge in range(first, first + table[4 * index + 3]):
                child: Int = self.children.data[edge]
                work[3 * count + 2 * edge] = work[count + child]
                work[3 * count + 2 * edge + 1] = index
                work[count + child] = edge + 1
            work[index] = table[4 * index + 3] if kind == SEQUENCE else 1
            if table[4 * index + 1] & flag or (kind == REPEAT and self.bound(index, False) == 0):
                work[index] = 0
            if work[index] == 0:
                work[top] = index
                top += 1
        while top > 2 * count:
            top -= 1
            index = work[top]
            table[4 * index + 1] |= flag
            edge = work[count + index] - 1
            while edge >= 0:
                parent: Int = work[3 * count + 2 * edge + 1]
                work[parent] -= 1
                if work[parent] == 0:
                    work[top] = parent
                    top += 1
                edge = work[3 * count + 2 * edge] - 1
        return 0

    def leaf_state(self, index: Int) -> Int:
        """The state of a productive leaf. A literal gets its symbols when it is first reached."""
        if self.table.data[4 * index + 2] == 0:
            node: Node = self.nodes[index]
            text: str = node.value
            self.table.data[4 * index + 2] = ~self.symbols.size
            for byte in text.encode():
                self.symbols.push(byte)
            self.symbols.push(-1)
        return self.table.data[4 * index + 2]

    def bound(self, index: Int, upper: cython.bint) -> Int:
        """A repeat's least or greatest count."""
        node: Node = self.nodes[index]
        count: Long = node.high if upper else node.low
        return count if 0 <= count < FAR else FAR

    def bytes_used(self) -> Long:
        vectors: Long = self.table.capacity + self.children.capacity + self.symbols.capacity
        return 4 * vectors + 160 * len(self.nodes)
