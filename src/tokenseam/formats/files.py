"""Reading a file within a limit, and JSON with errors that name the place."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from tokenseam.errors import LimitError, LoadError
from tokenseam.formats.limits import MAX_FILE_BYTES


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Puts a file's name before the errors that reading it causes."""
    place = name and name + ": "
    try:
        yield
    except (LoadError, LimitError) as error:
        raise type(error)(f"{place}{error}") from None
    except OSError as error:
        raise LoadError(f"{place}{error.strerror or error}") from None
    except UnicodeError as error:
        raise LoadError(f"{place}its text is not UTF-8 ({error})") from None
    except RecursionError:
        raise LimitError(f"{place}its values are nested too deeply to be read") from None


def read_bytes(path: str, limit: int = MAX_FILE_BYTES) -> bytes:
    """A file's content, without a byte order mark."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        data = b"" if size > limit else file.read(size or limit + 1)
    if max(size, len(data)) > limit:
        raise LimitError(f"it is larger than the limit of {limit >> 20} MiB for such a file")
    if data.startswith(b"version https://git-lfs"):
        raise LoadError("it is a Git LFS pointer, not the file itself; run `git lfs pull`")
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise LoadError("it is saved as UTF-16; save it as UTF-8")
    data = data.removeprefix(BOM_UTF8)
    if not data or data.isspace():
        raise LoadError("it is empty; if a download or export failed, do that again")
    return data


def parse_json(data: Any, shape: Any = Any, place: str = "$") -> Any:
    """Reads JSON as `shape`. `place` is where in its file `data` lies."""
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.ValidationError as error:
        raise _misshapen(error, place) from None
    except msgspec.DecodeError as error:
        raise LoadError(f"{error}; if a download was cut short, fetch the file again") from None


def convert(value: Any, shape: Any, place: str) -> Any:
    """Checks parsed JSON against `shape`."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise _misshapen(error, place) from None


def _misshapen(error: Exception, place: str) -> LoadError:
    cause, _, path = str(error).partition(" - at `$")
    where = (place + path.removesuffix("`")).removeprefix("$").removeprefix(".")
    return LoadError(f"{cause} at {where}" if where else cause)
