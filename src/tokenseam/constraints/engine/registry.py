"""Keeps a tokenizer's arena, and the latest constraints' masks, within a budget of memory."""

import threading
import weakref
from functools import partial
from typing import Any

import cython

if not cython.compiled:
    from tokenseam.constraints.engine.arena import Arena
    from tokenseam.constraints.engine.masks import Masks
    from tokenseam.constraints.engine.tokens import TextTokens
    from tokenseam.constraints.form import Node
    from tokenseam.native import Long

ARENA_BYTES = 128 << 20
CONSTRAINT_BYTES = 64 << 20
CONSTRAINTS_KEPT = 64

_making = threading.Lock()


def arena_for(tokenizer: Any) -> Arena:
    arena: Arena | None = tokenizer.attachments.get(Arena)
    if arena is None or arena.bytes_used() > ARENA_BYTES:
        with _making:
            if tokenizer.attachments.get(Arena) is arena:
                text = TextTokens(tokenizer.vocabulary) if arena is None else arena.text
                tokenizer.attachments[Arena] = Arena(text)
    return tokenizer.attachments[Arena]  # type: ignore[no-any-return]


def masks_for(arena: Arena, constraint: Any, root: Node) -> Masks:
    """The caller holds the arena's lock."""
    kept = arena.masks
    key = id(constraint)
    entry: tuple[Any, Any, Any] | None = kept.pop(key, None)
    masks: Masks | None = entry[2] if entry is not None and entry[1] is root else None
    if masks is None or masks.bytes_used() > CONSTRAINT_BYTES:
        masks = Masks(arena, root)
    arena.requests += 1
    if arena.requests % 8 == 0:
        _trim(kept)
    # Masks go with their constraint, while their memory is still warm for the next one.
    watcher = weakref.ref(constraint, partial(kept.pop, key)) if entry is None else entry[0]
    kept[key] = watcher, root, masks
    return masks


@cython.cfunc
def _trim(kept: dict[Any, Any]) -> None:
    total: Long = 0
    masks: Masks
    for count, (key, (_, _, masks)) in enumerate(reversed(kept.copy().items())):
        total += masks.bytes_used()
        if total > CONSTRAINT_BYTES or count >= CONSTRAINTS_KEPT:
            kept.pop(key, None)


def cache_bytes(tokenizer: Any) -> int:
    """About how much memory the caches for constraints on a tokenizer take."""
    arena: Arena = arena_for(tokenizer)
    masks: Masks
    with arena.lock:
        total: Long = arena.bytes_used()
        for _, _, masks in arena.masks.copy().values():
            total += masks.bytes_used()
    return total
