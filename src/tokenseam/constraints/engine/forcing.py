"""Between a parser's states and plain text: the text that must come next, and whole texts."""

from typing import Any

import cython

from tokenseam.errors import EncodeError

if not cython.compiled:
    from tokenseam.constraints.engine.arena import Arena
    from tokenseam.constraints.engine.masks import Masks
    from tokenseam.constraints.engine.parser import COMPLETE, FRESH, Parser
    from tokenseam.native import U8, Int, u8

MAX_FORCED_BYTES = 4096


def forced_ids(arena: Arena, masks: Masks, state: Int, tokenizer: Any) -> list:  # type: ignore[type-arg]
    parser: Parser = masks.parser
    forced = bytearray()
    with arena.lock:
        symbol: Int = parser.only_symbol(state)
        if symbol >= 0 and symbol < 256 and parser.flags(state) & FRESH:
            forced.append(0x20)
            state = parser.step(state, 0x20)
        while 0 <= symbol < 256 and len(forced) < MAX_FORCED_BYTES:
            forced.append(symbol)
            state = parser.step(state, symbol)
            symbol = parser.only_symbol(state)
        settled: Int = len(forced) if symbol >= 256 else _settled(masks, bytes(forced), state)
    ids = []
    end: Int = 0
    for token in _natural_ids(tokenizer, bytes(forced)) if settled else ():
        data = tokenizer.token_bytes(token)
        # A normalizer may have changed the text.
        if end + len(data) > settled or not forced.startswith(data, end):
            break
        ids.append(token)
        end += len(data)
    return [*ids, symbol - 256] if symbol >= 256 and end == len(forced) else ids


@cython.cfunc
def _settled(masks: Masks, forced: bytes, state: Int) -> Int:
    """The first place from which an allowed token could run past the forced text, or its end."""
    data: U8 = u8(forced)
    size: Int = len(forced)
    start: Int
    for start in range(max(0, size - masks.text.longest), size):
        node: Int = 0
        at: Int = start
        while node >= 0 and at < size:
            node = masks.trie.child(node, data[at])
            at += 1
        if node >= 0 and masks.successors.goes_on(node, state):
            return start
    return size


def _natural_ids(tokenizer: Any, forced: bytes) -> list[int]:
    # Bytes of an unfinished character are left to the model.
    whole = forced.decode(errors="ignore").encode()
    try:
        return tokenizer.encode_continuation(whole) if forced.startswith(whole) else []
    except EncodeError:
        return []


def is_whole_text(parser: Parser, start: Int, data: bytes) -> cython.bint:
    """A named token's spelling stands for that token too, and a control token may be hidden."""
    if not parser.program.named.size:
        return parser.flags(parser.read(start, u8(data), 0, len(data))) & COMPLETE != 0
    vocabulary = parser.text.vocabulary
    named = set(parser.program.named.to_list())
    spellings = [(token, vocabulary.token_bytes(token)) for token in named]
    spellings += [(token, b"") for token in named if token not in parser.program.arena.markers]
    waiting = [(0, start)]
    seen = set()
    while waiting:
        at, state = place = waiting.pop()
        if not state or place in seen:
            continue
        seen.add(place)
        if at < len(data):
            waiting.append((at + 1, parser.step(state, data[at])))
        elif parser.flags(state) & COMPLETE:
            return True
        for token, spelling in spellings:
            if data.startswith(spelling, at):
                waiting.append((at + len(spelling), parser.step(state, 256 + token)))
    return False
