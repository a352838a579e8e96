"""JSON Schema, lowered to the grammar form: `reader` gives sets of values, `writer` their text."""
