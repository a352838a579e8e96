"""An inspection as text for a terminal, and as a page."""

from collections.abc import Callable
from functools import cache
from html import escape
from itertools import cycle
from typing import Final

from tokenseam.audit.display import as_text, counted, quoted, shared_start, visible
from tokenseam.audit.inspection import Inspection, Part, Token

_RESET: Final = "\x1b[0m"
_DIM: Final = "\x1b[2m"
# Black on five pale colours of the 256, which reads on a dark and on a light terminal.
_COLORS: Final = [f"\x1b[38;5;16;48;5;{code}m" for code in (153, 223, 157, 218, 189)]
_SPECIAL: Final = "\x1b[38;5;231;48;5;240m"
_SPECIAL_KINDS: Final = ("control", "marker", "unknown")
_WIDEST_BYTES: Final = 35
_MOST_ROWS: Final = 5000  # of a page's table, which a browser lays out slowly

_STYLE: Final = """
.tokenseam{font:14px/1.5 system-ui,sans-serif}
.tokenseam .flow{font:16px/1.25 ui-monospace,monospace;margin:12px 0;overflow-wrap:anywhere}
.tokenseam .flow>span{display:inline-block;margin:2px 1px;text-align:center;max-width:98%}
.tokenseam .flow small{display:block;font-size:10px;opacity:.7;margin-top:3px}
.tokenseam bdi{white-space:pre-wrap}
.tokenseam .t{color:#111;border-radius:4px;padding:2px 4px}
.tokenseam .c0{background:#bfdcff}.tokenseam .c1{background:#ffdfb0}
.tokenseam .c2{background:#c2efc0}.tokenseam .c3{background:#ffc9de}
.tokenseam .c4{background:#dcd4ff}.tokenseam .special{background:#555;color:#fff}
.tokenseam .part{border-bottom:2px dotted #b3001b}
.tokenseam sub{color:#8c0015;font-size:10px;line-height:0}
.tokenseam table{border-collapse:collapse;font:13px/1.7 ui-monospace,monospace}
.tokenseam td,.tokenseam th{padding:2px 10px;text-align:left;overflow-wrap:anywhere;
border-bottom:1px solid #8884}
.tokenseam td:nth-child(-n+2),.tokenseam th:nth-child(-n+2){text-align:right;white-space:nowrap}
.tokenseam summary{cursor:pointer}
"""


def _summary(view: Inspection) -> list[str]:
    text = as_text(view.text)
    unit = "character" if isinstance(view.text, str) else "byte"
    line = f"{counted(len(view.tokens), 'token')} for {counted(len(view.text), unit)}"
    if split := sum(part.number == 2 for token in view.tokens for part in token.parts):
        line += f"; {counted(split, 'character', 'is', 'are')} split between tokens"
    if view.round_trips:
        return [line + "."]
    at = max(shared_start(text, view.decoded) - 10, 0)
    lead = "..." * bool(at)
    change = (
        f"{lead}{quoted(text[at : at + 40])} becomes {lead}{quoted(view.decoded[at : at + 40])}"
    )
    return [line + ".", f"The tokens do not decode to the text: {change}."]


def _remark(kind: str, parts: tuple[Part, ...]) -> str:
    remarks = [kind] * (kind != "normal")
    remarks += [f"part of U+{ord(part.text):04X}" for part in parts if part.of > 1]
    return ", ".join(remarks)


def _shown(text: str) -> str:
    """A space at either end would not be seen."""
    middle = text.strip(" ")
    before = len(text) - len(text.lstrip(" "))
    return "␣" * before + visible(middle) + "␣" * (len(text) - len(middle) - before)


def _label(parts: tuple[Part, ...], plain: Callable[[str], str], split: str) -> str:
    return "".join(
        split.format(plain(_shown(part.text)), part.number, part.of)
        if part.of > 1
        else plain(_shown(part.text))
        for part in parts
    )


def _ends_line(token: Token) -> bool:
    return b"\n" in token.data


def plain_or_colored(view: Inspection, color: bool) -> str:
    split = "\x1b[4m{}[{}/{}]\x1b[24m" if color else "{}[{}/{}]"
    reset, dim = (_RESET, _DIM) if color else ("", "")
    longest = max((len(token.data) for token in view.tokens), default=0)
    bytes_width = min(max(3 * longest - 1, len("bytes")), _WIDEST_BYTES)
    id_width = max(len(str(max(view.ids, default=0))), len("id"))
    span_width = max(2 * len(str(len(view.text))) + 1, len("offsets"))

    @cache
    def cells(data: bytes, kind: str, parts: tuple[Part, ...]) -> tuple[str, str, str]:
        remark = _remark(kind, parts)
        hexadecimal = data.hex(" ").upper().ljust(bytes_width)
        return _label(parts, str, split), hexadecimal, remark and f"  {dim}({remark}){reset}"

    flow = []
    rows = [f"{dim}{'id':>{id_width}}  {'offsets':>{span_width}}  {'bytes':{bytes_width}}  token"]
    rows[0] += reset
    for token, shade in zip(view.tokens, cycle(_COLORS)):
        label, hexadecimal, remark = cells(token.data, token.kind, token.parts)
        if color:
            label = (_SPECIAL if token.kind in _SPECIAL_KINDS else shade) + label + reset
        flow.append(label + ("\n" if _ends_line(token) else "" if color else "│"))
        span = f"{token.start}:{token.end}".rjust(span_width)
        rows.append(f"{token.id:{id_width}}  {span}  {hexadecimal}  {label}{remark}")
    if not view.tokens:
        return "\n".join(_summary(view))
    row = "".join(flow)
    row = row[:-1] if not color or _ends_line(view.tokens[-1]) else row
    return "\n".join([row, "", *rows, "", *_summary(view)])


def fragment(view: Inspection) -> str:
    """The page's body, whose style touches nothing around it."""

    @cache
    def cells(data: bytes, kind: str, parts: tuple[Part, ...]) -> tuple[str, str, str]:
        label = _label(parts, escape, '<span class="part">{}</span><sub>{}/{}</sub>')
        return f"<bdi>{label}</bdi>", data.hex(" ").upper(), _remark(kind, parts)

    flow, rows = [], []
    for number, token in enumerate(view.tokens):
        label, hexadecimal, remark = cells(token.data, token.kind, token.parts)
        shade = "special" if token.kind in _SPECIAL_KINDS else f"c{number % 5}"
        span = f"{token.start}:{token.end}"
        title = f"offsets {span}, bytes {hexadecimal}{remark and ', ' + remark}"
        flow.append(
            f'<span class="t {shade}" title="{title}">{label}<small>{token.id}</small></span>'
            + "<br>" * _ends_line(token)
        )
        if number < _MOST_ROWS:
            rows.append(
                f"<tr><td>{token.id}</td><td>{span}</td><td>{hexadecimal}</td>"
                f'<td><span class="t {shade}">{label}</span></td><td>{remark}</td></tr>'
            )
    caption = "Each token" if len(rows) == len(flow) else f"The first {_MOST_ROWS:,} tokens"
    header = "".join(f"<th>{name}</th>" for name in ("id", "offsets", "bytes", "token", "remarks"))
    return "\n".join(
        [
            f'<div class="tokenseam"><style>{_STYLE}</style>',
            f"<div><b>{escape(visible(view.tokenizer))}</b></div>",
            *(f"<div>{escape(line)}</div>" for line in _summary(view)),
            f'<div class="flow" dir="ltr">{"".join(flow)}</div>',
            f"<details{' open' * (len(rows) <= 200)}><summary>{caption}</summary>",
            f"<table><tr>{header}</tr>",
            *rows,
            "</table></details></div>",
        ]
    )


def page(view: Inspection) -> str:
    return f"""<!doctype html>
<html><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Tokens of {escape(visible(view.tokenizer))}</title></head>
<body style="margin:20px">
{fragment(view)}
</body></html>
"""
