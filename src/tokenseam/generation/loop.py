"""Runs rows through a back end in batches."""

from collections.abc import Iterator

from tokenseam.generation.backend import Backend
from tokenseam.generation.row import Row


def run(backend: Backend, rows: list[Row]) -> Iterator[None]:
    """Brings every row to its result, and yields whenever some may have new text."""
    for row in rows:
        row.start()
    yield
    for batch in _batches(backend, [row for row in rows if row.result is None]):
        yield from _run_batch(backend, batch)


def _batches(backend: Backend, rows: list[Row]) -> Iterator[list[Row]]:
    """Rows of like length go together, as long as their padding too fits in the context."""
    limit = backend.context_length if backend.decoder_start is None else None
    batch: list[Row] = []
    for row in sorted(rows, key=lambda row: len(row.context), reverse=True):
        if batch:
            padding = len(batch[0].context) - len(row.context)
            fits = limit is None or padding + len(row.prompt.ids) + row.prompt.budget <= limit
            if len(batch) == backend.batch_size or not fits or (padding and not backend.pads):
                yield batch
                batch = []
        batch.append(row)
    if batch:
        yield batch


def _run_batch(backend: Backend, rows: list[Row]) -> Iterator[None]:
    # A healed prompt's last token comes back as one more.
    budget = max(row.prompt.budget for row in rows) + 1
    session = backend.start([row.context for row in rows], budget)
    while rows:
        # Rows stay level, so a row's forced tokens are read only as fast as the others' tokens.
        count = min(len(row.unread) for row in rows)
        logits = session.step([row.unread[:count] for row in rows])
        for row, row_logits in zip(rows, logits, strict=True):
            del row.unread[:count]
            if not row.unread:
                row.resume(row_logits)
        live = [at for at, row in enumerate(rows) if row.result is None]
        if 0 < len(live) < len(rows):
            session.keep(live)
        rows = [rows[at] for at in live]
        yield
