"""Every error that input can cause. A message names the cause, the place and the way out."""


class Error(Exception):
    """Base of every error that input can cause."""


class LoadError(Error):
    """A tokenizer or model cannot be found, read or honoured."""


class EncodeError(Error):
    """Text cannot be encoded as asked."""


class TokenError(Error):
    """An id has no token."""


class ConstraintError(Error):
    """A regex, schema or grammar is ill-formed, cannot be exact, or cannot be met."""


class GenerationError(Error):
    """Generation cannot start or go on."""


class ConvertError(Error):
    """A tokenizer cannot be written in the format asked for."""


class ArgumentError(Error, ValueError):
    """An argument has the wrong type, size or value."""


class LimitError(Error):
    """Input is past a limit of size or nesting."""
