"""The standard values of `format`, each as the language that its RFC gives it."""

from functools import cache
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Final

from tokenseam.automata.expression import Expression, with_length
from tokenseam.automata.syntax import parse

# Those whose language is not regular, or rests on the IDNA tables. A safe part of each is allowed.
PARTIAL: Final = frozenset({"regex", "idn-hostname", "idn-email"})

# RFC 3339, without the year 0 and leap seconds, which date libraries refuse.
_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_DAY = (
    "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    "|(?:0[13578]|1[02])-31)"
)
_DATE = f"(?:{_YEAR}-{_DAY}|(?:[0-9]{{2}}{_FOURTH}|{_FOURTH}00)-02-29)"
_MINUTE = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_CLOCK = rf"{_MINUTE}:[0-5][0-9](?:\.[0-9]+)?"
_TIME = f"{_CLOCK}(?:[Zz]|[+-]{_MINUTE})"
_N = "[0-9]+"
_HOURS = f"T(?:{_N}H(?:{_N}M(?:{_N}S)?)?|{_N}M(?:{_N}S)?|{_N}S)"
_YEARS = f"(?:{_N}Y(?:{_N}M(?:{_N}D)?)?|{_N}M(?:{_N}D)?|{_N}D)"

# RFC 3986.
_HEX = "[0-9A-Fa-f]"
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_GROUP = f"{_HEX}{{1,4}}"
_LAST_TWO = f"(?:{_GROUP}:{_GROUP}|{_IPV4})"
_ENDINGS = [*[f"(?:{_GROUP}:){{{count}}}{_LAST_TWO}" for count in range(4, -1, -1)], _GROUP, ""]
_IPV6 = "(?:{})".format(
    "|".join(
        [f"(?:{_GROUP}:){{6}}{_LAST_TWO}", f"::(?:{_GROUP}:){{5}}{_LAST_TWO}"]
        + [f"(?:(?:{_GROUP}:){{0,{at}}}{_GROUP})?::{end}" for at, end in enumerate(_ENDINGS)]
    )
)
_PERCENT = f"%{_HEX}{{2}}"
_PLAIN = r"A-Za-z0-9\-._~!$&'()*+,;="

# RFC 3987.
_WIDE = "\xa0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef\U000e1000-\U000efffd" + "".join(
    f"{chr(plane << 16)}-{chr(plane << 16 | 0xFFFD)}" for plane in range(1, 14)
)
_PRIVATE = "\ue000-\uf8ff\U000f0000-\U000ffffd\U00100000-\U0010fffd"


def _address(wide: str, private: str, *, relative: bool) -> str:
    def char(extra: str) -> str:
        return f"(?:[{_PLAIN}{wide}{extra}]|{_PERCENT})"

    host = rf"(?:\[(?:{_IPV6}|[Vv]{_HEX}+\.[{_PLAIN}:]+)\]|{char('')}*)"
    path = f"{char(':@/')}*"
    rooted = f"//(?:{char(':')}*@)?{host}(?::[0-9]*)?(?:/{path})?|/(?:{char(':@')}{path})?"
    start = rf"[A-Za-z][A-Za-z0-9+\-.]*:(?:{rooted}|{char(':@')}{path})?"
    if relative:
        start = f"(?:{start}|{rooted}|{char('@')}+(?:/{path})?)?"
    return rf"{start}(?:\?{char(':@/?' + private)}*)?(?:#{char(':@/?')}*)?"


def _mailbox(wide: str) -> str:
    """RFC 5321, and RFC 6531 for a local part beyond ASCII."""
    atom = rf"[A-Za-z0-9!#$%&'*+\-/=?^_`{{|}}~{wide}]+"
    quoted = rf'"(?:[ !#-\[\]-~{wide}]|\\[ -~])*"'
    label = "[A-Za-z0-9]+(?:-+[A-Za-z0-9]+)*"
    domain = rf"{label}(?:\.{label})*|\[(?:{_IPV4}|IPv6:{_IPV6})\]"
    return rf"(?:{atom}(?:\.{atom})*|{quoted})@(?:{domain})"


def _regex() -> str:
    """Patterns of the everyday features, with groups up to three deep."""
    escape = r"\\[\^$\\.*+?()\[\]{}|/dDwWsSnrt]"
    spans = "|".join(
        f"{first}-[{first}-{run[-1]}]"
        for run in (digits, ascii_lowercase, ascii_uppercase)
        for first in run
    )
    members = rf"\[\^?(?:[^\\\[\]\-^]|{escape}|\\-|{spans})+-?\]"
    ordered = "|".join(f"{first},[{first}-9]" for first in digits)
    times = rf"(?:[*+?]|\{{(?:[0-9]{{1,3}},?|{ordered}|[0-9],[1-9][0-9]{{1,2}})\}})\??"
    group = ""
    for _ in range(4):
        atom = rf"(?:[^\^$\\*+?()\[\]{{}}|]|{escape}|{members}{group})"
        body = rf"(?:{atom}(?:{times})?|[\^$|]|\\[bB])*"
        group = rf"|\((?:\?:)?{body}\)"
    return body


# RFC 1123. IDNA reserves the labels with hyphens in the third and fourth place.
_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9\-]{0,61}[A-Za-z0-9])?"
_UNRESERVED_LABEL = rf"(?![A-Za-z0-9\-]{{2}}--){_LABEL}"
# RFC 6901.
_POINTER = "(?:/(?:[^/~]|~[01])*)*"
# RFC 6570.
_NAME_CHAR = f"(?:[A-Za-z0-9_]|{_PERCENT})"
_VARIABLE = rf"{_NAME_CHAR}(?:\.?{_NAME_CHAR})*(?::[1-9][0-9]{{0,3}}|\*)?"
_EXPANSION = rf"\{{[+#./;?&]?{_VARIABLE}(?:,{_VARIABLE})*\}}"

_PATTERNS: Final = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}[Tt]{_TIME}",
    "duration": f"P(?:{_YEARS}(?:{_HOURS})?|{_HOURS}|{_N}W)",
    "email": _mailbox(""),
    "idn-email": _mailbox(_WIDE),
    "hostname": rf"{_LABEL}(?:\.{_LABEL})*",
    "idn-hostname": rf"{_UNRESERVED_LABEL}(?:\.{_UNRESERVED_LABEL})*",
    "ipv4": _IPV4,
    "ipv6": _IPV6,
    "uri": _address("", "", relative=False),
    "uri-reference": _address("", "", relative=True),
    "iri": _address(_WIDE, _PRIVATE, relative=False),
    "iri-reference": _address(_WIDE, _PRIVATE, relative=True),
    "uri-template": rf"(?:[!#$&(-;=?-\[\]_a-z~{_WIDE}{_PRIVATE}]|{_PERCENT}|{_EXPANSION})*",
    "uuid": f"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}",
    "json-pointer": _POINTER,
    "relative-json-pointer": f"(?:0|[1-9][0-9]*)(?:#|{_POINTER})",
    "regex": _regex(),
}

# Values of `pattern`, for Python types that have no standard format.
BASE64: Final = "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"
INTEGER: Final = "^(0|-?[1-9][0-9]*)$"
LOCAL_DATE_TIME: Final = f"^{_DATE}T{_CLOCK}$"


def language(name: str) -> Expression | None:
    """None for an unknown format."""
    return _parsed(name) if name in _PATTERNS else None


@cache
def _parsed(name: str) -> Expression:
    expression = parse(_PATTERNS[name])
    return with_length(expression, 0, 253) if name.endswith("hostname") else expression
