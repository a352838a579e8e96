"""Tokenizer files to a TokenizerSpec and back, one module a format."""
