"""Keeps a tokenizer's arena, and the latest constraints' masks, within a budget of memory."""

import threading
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


def masks_for(arena: Arena, root: Node) -> Masks:
    """The caller holds the arena's lock."""
    kept = arena.masks
    masks: Masks | None = kept.pop(root, None)
    if masks is None or masks.bytes_used() > CONSTRAINT_BYTES:
        masks = Masks(arena, root)
    if len(kept) >= CONSTRAINTS_KEPT:
        del kept[next(iter(kept))]
    arena.requests += 1
    if arena.requests % 8 == 0:
        _trim(kept)
    kept[root] = masks
    return masks


@cython.cfunc
def _trim(kept: dict[Any, Any]) -> None:
    total: Long = 0
    masks: Masks
    for root, masks in reversed(list(kept.items())):
        total += masks.bytes_used()
        if total > CONSTRAINT_BYTES:
            del kept[root]


def cache_bytes(tokenizer: Any) -> int:
    """About how much memory the caches for constraints on a tokenizer take."""
    arena: Arena = arena_for(tokenizer)
    masks: Masks
    with arena.lock:
        total: Long = arena.bytes_used()
        for masks in arena.masks.values():
            total += masks.bytes_used()
    return total
