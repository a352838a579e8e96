"""What commands read and write. A pipe gets text exactly; a terminal gets no control codes."""

import re
import sys
from pathlib import Path

from tokenseam.errors import ArgumentError

# C0 and C1 controls and DEL, other than tab and line feed.
_CONTROL_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    r"""`text` with each control code spelled out, as in `\x1b`."""
    return _CONTROL_CODE.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def write(text: str) -> None:
    """Sends text to standard output at once."""
    sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
    sys.stdout.flush()


def write_json(value: object) -> None:
    """Sends one line of JSON, which is still the same JSON on a terminal."""
    import msgspec

    line = msgspec.json.encode(value).decode()
    write(_CONTROL_CODE.sub(lambda match: f"\\u{ord(match[0]):04x}", line) + "\n")


def note(message: str) -> None:
    """Sends a line to standard error."""
    print(f"tokenseam: {printable(message)}", file=sys.stderr, flush=True)


def text_argument(argument: str, name: str) -> str:
    """An argument as text, even where the locale made Python escape its bytes."""
    return _utf8(argument.encode(errors="surrogateescape"), name)


def read_bytes(path: Path) -> bytes:
    """A file, or standard input for `-`."""
    return sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()


def read_text(path: Path) -> str:
    """`read_bytes` as UTF-8, less any byte order mark."""
    name = "standard input" if str(path) == "-" else str(path)
    return _utf8(read_bytes(path), name).removeprefix("\ufeff")


def _utf8(data: bytes, name: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise ArgumentError(
            f"{name} is not UTF-8: byte {data[error.start]:02X} at offset {error.start}; "
            "convert it to UTF-8"
        ) from None
