"""What a stream reports beside its text."""

from typing import Literal, NamedTuple


class Stopped(NamedTuple):
    """Why a stream ended."""

    reason: Literal["stop", "eos"]
    text: str  # the stop string, or the spelling of the end token
    tokens: int  # how many ids were consumed, the last one included


class TokenEvent(NamedTuple):
    """A control token or marker that a stream met, whether or not it shows in the text."""

    id: int
    text: str  # its spelling
    offset: int  # how many characters of the output come before it
