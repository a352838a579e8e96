"""The keys and values at the start of a GGUF file. The tensors after them are never read."""

import struct
import sys
from array import array
from typing import Any, BinaryIO

from tokenseam.errors import LimitError, LoadError
from tokenseam.formats.binary_scan import scan_strings
from tokenseam.formats.limits import MAX_FILE_BYTES, MAX_MERGES

_FIRST_READ = 1 << 24  # more than most files' metadata
_MAX_KEYS = 1 << 16
_STRING, _ARRAY = 8, 9
_CODES = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))


def read_metadata(file: BinaryIO) -> dict[str, Any]:
    """A string is `bytes`, an array of strings a `Table`, and one of numbers an `array`."""
    reader = _Reader(file)
    if reader.take(4) != b"GGUF":
        raise LoadError("it does not start as a GGUF file does")
    version = reader.number("I")
    if version & 0xFFFF == 0:
        reader.order = ">"
        version >>= 24
    if version not in (2, 3):
        raise LoadError(f"it is GGUF version {version}; llama.cpp, too, reads only 2 and 3")
    reader.number("Q")  # how many tensors there are
    count = reader.number("Q")
    if count > _MAX_KEYS:
        raise LimitError(f"its header claims {count:,} keys, and the limit is {_MAX_KEYS:,}")
    metadata = {}
    for _ in range(count):
        reader.place = f"the key at byte {reader.at:,}"
        key = reader.take(reader.number("Q")).decode(errors="replace")
        reader.place = repr(key[:80])
        if key in metadata:
            raise LoadError(f"it has the key {reader.place} twice")
        metadata[key] = reader.value(reader.number("I"))
    return metadata


class _Reader:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.data = b""
        self.at = 0
        self.order = "<"
        self.place = "the header"

    def fill(self, size: int) -> None:
        if size > MAX_FILE_BYTES:
            raise LimitError(
                f"a length in {self.place} runs past the limit of {MAX_FILE_BYTES >> 20} MiB of "
                "metadata; the file may be damaged"
            )
        wanted = min(max(size, 2 * len(self.data), _FIRST_READ), MAX_FILE_BYTES)
        self.data += self.file.read(wanted - len(self.data))
        if len(self.data) < size:
            raise LoadError(
                f"it ends inside {self.place}; if a download was cut short, fetch the file again"
            )

    def take(self, size: int) -> bytes:
        if self.at + size > len(self.data):
            self.fill(self.at + size)
        self.at += size
        return self.data[self.at - size : self.at]

    def number(self, code: str) -> Any:
        return struct.unpack(self.order + code, self.take(struct.calcsize(code)))[0]

    def value(self, value_type: int) -> Any:
        if value_type == _STRING:
            return self.take(self.number("Q"))
        if value_type != _ARRAY:
            return self.number(self.code(value_type))
        value_type, count = self.number("I"), self.number("Q")
        if value_type == _STRING:
            return self.strings(count)
        numbers = array(self.code(value_type).replace("?", "B"))
        numbers.frombytes(self.take(count * numbers.itemsize))
        if (self.order == ">") != (sys.byteorder == "big"):
            numbers.byteswap()
        return numbers

    def code(self, value_type: int) -> str:
        if value_type not in _CODES:
            raise LoadError(f"{self.place} has type {value_type}, which llama.cpp does not read")
        return _CODES[value_type]

    def strings(self, count: int) -> Any:
        if count > MAX_MERGES:
            raise LimitError(f"{self.place} claims {count:,} strings; the limit is {MAX_MERGES:,}")
        while True:
            table, end = scan_strings(self.data, self.at, count, self.order == ">")
            if table is not None:
                self.at = end
                return table
            self.fill(end)
