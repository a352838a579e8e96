"""Runs a chat template as transformers does, but within bounds, and marks what it wrote itself.

A template comes with a download, so it is not trusted. Jinja's sandbox keeps it from Python. Here
its syntax tree is rewritten as well, so that every loop looks at the clock and every operation
that makes a value pays for its size, before it runs if it could multiply that size.
"""

import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial, wraps
from time import monotonic, thread_time
from typing import Any, Final, NoReturn

from jinja2 import TemplateError, TemplateSyntaxError, Undefined, nodes
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension, loopcontrols
from jinja2.filters import FILTERS
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from tokenseam.encoding import authored
from tokenseam.encoding.authored import Authored, joined, text_of
from tokenseam.errors import EncodeError, Error, LimitError, LoadError

MAX_SOURCE_CHARS: Final = 1 << 18
MAX_VALUE_CHARS: Final = 1 << 25
MAX_TOTAL_CHARS: Final = 1 << 28
MAX_SECONDS: Final = 5
_MAX_NUMBER_BITS = 4096

_WIDENING = {"center", "ljust", "rjust", "zfill", "expandtabs", "indent", "wordwrap", "urlize"}
_WIDENING |= {"batch", "slice", "round"}
_UNBOUNDED_METHODS = {"encode", "translate", "to_bytes", "fromkeys", "format_map"}
_FREE_WIDTH = re.compile(r"%[^a-zA-Z]*(\*|\d{4})|\{[^{}]*:[^{}]*(\{|\d{4})|%\([^)]*\)\W*\d{4}")
_DICT_ATTRIBUTES = frozenset(dir(dict))
_LOOP_ATTRIBUTES = frozenset(["index", "index0", "first", "last", "length", "revindex"])
_CONTAINERS = (list, tuple, dict)


class _Budget(threading.local):
    def reset(self) -> None:
        self.chars = MAX_TOTAL_CHARS
        self.deadline = monotonic() + MAX_SECONDS
        self.processor_deadline = thread_time() + MAX_SECONDS


_budget = _Budget()


def _spend(size: int = 0) -> None:
    _budget.chars -= size
    if size > MAX_VALUE_CHARS or _budget.chars < 0:
        raise LimitError(
            f"the chat template makes a text of over {MAX_VALUE_CHARS:,} characters, or over "
            f"{MAX_TOTAL_CHARS:,} in all, which is the limit; shorten the chat or mend the template"
        )
    if monotonic() > _budget.deadline and thread_time() > _budget.processor_deadline:
        raise LimitError(f"the chat template is still running after {MAX_SECONDS} s, the limit")


def _size(value: Any) -> int:
    """Roughly the length of a value as text. A part that is there twice counts twice."""
    if isinstance(value, str):
        return len(value) + 1
    if not isinstance(value, _CONTAINERS):
        return 8
    _spend()
    parts = (*value, *value.values()) if isinstance(value, dict) else value
    return 8 + sum(map(_size, parts))


def _paid(value: Any) -> Any:
    _spend(_size(value))
    return value


def _timed(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if monotonic() > _budget.deadline:
            _spend()
        yield item


def _concat(parts: Iterable[str]) -> str:
    listed = list(parts)
    _spend(sum(map(len, listed)))
    return joined(listed)


def _add(*values: Any) -> Any:
    for value in values:
        if type(value) is not Authored and type(value) is not str:
            break
    else:
        _spend(sum(map(len, values)))
        return joined(values)
    total = values[0]
    for value in values[1:]:
        are_texts = isinstance(total, str) and isinstance(value, str)
        total = _paid(authored.added(total, value) if are_texts else total + value)
    return total


def _multiply(left: Any, right: Any) -> Any:
    value, count = (right, left) if isinstance(left, int) else (left, right)
    if isinstance(value, int) and isinstance(count, int):
        _check_bits(value.bit_length() + count.bit_length())
    elif isinstance(count, int) and not isinstance(value, float):
        _spend(_size(value) * max(count, 0))
    if type(value) is Authored:
        return authored.marked(value * count, authored.marks_of(value) * count)
    return left * right


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int):
        _check_bits(base.bit_length() * exponent)
    return base**exponent


def _check_bits(bits: int) -> None:
    if bits > _MAX_NUMBER_BITS:
        raise LimitError(f"the chat template makes a number of over {_MAX_NUMBER_BITS} bits")


def _modulo(left: Any, right: Any) -> Any:
    return _format(left, right, left.__mod__) if isinstance(left, str) else left % right


def _format(form: str, values: Any, apply: Callable[[Any], str]) -> str:
    if _FREE_WIDTH.search(form):
        raise LimitError("the chat template pads a value to a width that is not 999 or less")
    _spend(len(form) + (form.count("{") + form.count("%")) * (_size(values) + 999))
    return authored.formatted(form, values, apply)


def _join(separator: str, items: Iterable[Any]) -> str:
    parts = [text_of(item) for item in _timed(items)]
    _spend(sum(map(len, parts)) + len(separator) * len(parts))
    return joined(parts, separator)


def _apply(
    name: str, subject: Any, arguments: tuple[Any, ...], options: dict[str, Any], run: Any
) -> Any:
    """Calls `run`, which is the string method or filter `name` with its arguments bound."""
    given = (*arguments, *options.values()) if options else arguments
    if name in _WIDENING:
        widest = max((abs(x) if isinstance(x, int) else _size(x) for x in given), default=1)
        lines = len(subject) + 1 if name in ("expandtabs", "wordwrap", "urlize") else 1
        _spend(widest * (subject.count("\n") + 1 if name == "indent" else lines))
        _check_bits(widest if name == "round" else 0)
    elif name == "replace":
        old = options.get("old", given[0] if given else "")
        _spend(str(subject).count(str(old)) * max(map(_size, given), default=0))
    result = run()
    if isinstance(result, str):
        _spend(len(result))
        if type(subject) is int and not given:
            return authored.authored(result)
    elif isinstance(result, list) and result is not subject:
        _spend(16 * len(result))
    if isinstance(subject, str) and result is not subject and type(result) is not Authored:
        return authored.carry(name, subject, given, result)
    return result


def _bounded(name: str, original: Any) -> Any:
    """A filter may take Jinja's own state before its subject."""
    at = int(hasattr(original, "jinja_pass_arg"))

    @wraps(original)
    def bounded(*arguments: Any, **options: Any) -> Any:
        subject, rest = arguments[at], arguments[at + 1 :]
        if name == "join" and len(rest) < 2 and not options:
            return _join(text_of(rest[0]) if rest else "", subject)
        if name == "join":
            subject = list(subject)
            _spend(len(subject) * _size([rest, options]))
            arguments = (*arguments[:at], subject, *rest)
        if name == "format":
            return _modulo(text_of(subject), options or rest)
        if name == "sum":
            arguments = (*arguments[:at], _timed(subject), *rest)
        return _apply(name, subject, rest, options, partial(original, *arguments, **options))

    return bounded


def _to_json(
    value: Any,
    ensure_ascii: bool = False,
    indent: int | str | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    if (indent if isinstance(indent, int) else len(indent or "")) > 16 or _size(separators) > 40:
        raise LimitError("the chat template asks tojson for an indent or separator of over 16")
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


def _refuse(message: Any = "") -> NoReturn:
    raise EncodeError(f"the chat template refuses these messages: {str(message)[:500]}")


def _now(form: str) -> str:
    if re.search(r"%\W?_?\d{3}", form):
        raise LimitError("the chat template pads a date to a width of over 99")
    _spend(50 * len(form))
    return datetime.now().strftime(form)


class _Namespace(Namespace):
    """Python reads a namespace's attributes too, so none may be named like one of its hooks."""

    def __init__(*arguments: Any, **entries: Any) -> None:
        Namespace.__init__(arguments[0])
        for name, value in dict(*arguments[1:], **entries).items():
            arguments[0][name] = value

    def __setitem__(self, name: str, value: Any) -> None:
        if str(name).startswith("_"):
            raise SecurityError(f"a namespace cannot have an attribute named {name!r}")
        Namespace.__setitem__(self, name, value)

    def __repr__(self) -> str:
        return "<Namespace>"  # one that holds another twice, and so on, would never end


class _Generation(Extension):
    """`{% generation %}` marks the assistant's text for training, and changes nothing."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.Scope(body, lineno=line)


class _Environment(ImmutableSandboxedEnvironment):
    """The shortcuts here give what the sandbox gives, for the cases that templates mostly have."""

    concat = staticmethod(_concat)

    def __init__(self) -> None:
        super().__init__(
            trim_blocks=True,
            lstrip_blocks=True,
            optimized=False,  # it would run filters on constants, outside any budget
            extensions=[_Generation, loopcontrols],
        )
        filters = FILTERS | {"tojson": _to_json}
        self.filters: dict[str, Any] = {
            name: original if name in _FREE_FILTERS else _bounded(name, original)
            for name, original in filters.items()
        }
        operations: dict[str, Any] = {
            "(add)": _add,
            "(multiply)": _multiply,
            "(power)": _power,
            "(modulo)": _modulo,
            "(concat)": lambda *values: _concat(map(text_of, values)),
            "(text)": text_of,
            "(paid)": _paid,
            "(timed)": _timed,
        }
        self.filters |= operations
        del self.globals["lipsum"]
        self.globals |= {
            "raise_exception": _refuse,
            "strftime_now": _now,
            "namespace": _Namespace,
            "dict": lambda *pairs, **entries: _paid(dict(*pairs, **entries)),
        }

    def getattr(self, obj: Any, attribute: str) -> Any:
        if type(obj) is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else Undefined(obj=obj, name=attribute)
        if type(obj) is LoopContext and attribute in _LOOP_ATTRIBUTES:
            return getattr(obj, attribute)
        if type(obj) is _Namespace and attribute[0] != "_" and hasattr(obj, attribute):
            return getattr(obj, attribute)
        return super().getattr(obj, attribute)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        return attr not in _UNBOUNDED_METHODS and super().is_safe_attribute(obj, attr, value)

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        safe = super().wrap_str_format(value)
        if safe is None or value.__name__ in _UNBOUNDED_METHODS:
            return None
        return lambda *values, **named: _format(
            value.__self__, (values, named), lambda both: safe(*both[0], **both[1])
        )

    def call(self, context: Context, function: Any, /, *arguments: Any, **options: Any) -> Any:
        _spend()
        subject = getattr(function, "__self__", None)
        if not isinstance(subject, str):
            return super().call(context, function, *arguments, **options)
        options.pop("_loop_vars", None)
        options.pop("_block_vars", None)
        if function.__name__ == "join" and len(arguments) == 1:
            return _join(subject, *arguments)
        run = partial(function, *arguments, **options)
        return _apply(function.__name__, subject, arguments, options, run)


# These only pick from what they are given.
_FREE_FILTERS = {"length", "count", "default", "d", "first", "last", "items"}
_OPERATORS = {nodes.Mul: "(multiply)", nodes.Pow: "(power)", nodes.Mod: "(modulo)"}


def _through(name: str, first: nodes.Node, *others: nodes.Node) -> nodes.Expr:
    return nodes.Filter(first, name, list(others), [], None, None, lineno=first.lineno)


class _Rewriter(NodeTransformer):
    def __init__(self, environment: _Environment) -> None:
        self.environment = environment
        self.count = 0

    def literal(self, value: Any, line: int) -> nodes.Expr:
        """Jinja would write a constant into its code as a plain string, and fold it there."""
        self.count += 1
        name = f"literal_{self.count}"
        setattr(self.environment, name, authored.authored(value) if type(value) is str else value)
        return nodes.EnvironmentAttribute(name, lineno=line)

    def generic_visit(self, node: nodes.Node, *arguments: Any, **options: Any) -> nodes.Node:
        if isinstance(node, nodes.Const):
            return self.literal(node.value, node.lineno)
        if isinstance(node, nodes.TemplateData):
            return self.literal(node.data, node.lineno)
        if isinstance(node, nodes.Add):
            terms = []
            while isinstance(node, nodes.Add):
                terms.append(node.right)
                node = node.left
            return _through("(add)", *map(self.visit, [node, *reversed(terms)]))
        if isinstance(node, nodes.Extends | nodes.Include | nodes.Import | nodes.FromImport):
            raise TemplateSyntaxError("a chat template cannot use other files", node.lineno)
        node = super().generic_visit(node)
        if isinstance(node, nodes.BinExpr) and type(node) in _OPERATORS:
            return _through(_OPERATORS[type(node)], node.left, node.right)
        if isinstance(node, nodes.Concat):
            return _through("(concat)", *node.nodes)
        if isinstance(node, nodes.List | nodes.Dict | nodes.Tuple):
            parts = [getattr(item, "value", item) for item in node.items]
            is_fixed = all(isinstance(part, nodes.EnvironmentAttribute) for part in parts)
            if not is_fixed and getattr(node, "ctx", "load") == "load":
                return _through("(paid)", node)
        elif isinstance(node, nodes.For):
            node.iter = _through("(timed)", node.iter)
        elif isinstance(node, nodes.Output):
            node.nodes = [_through("(text)", part) for part in node.nodes]
        return node


class Template:
    def __init__(self, source: str) -> None:
        if len(source) > MAX_SOURCE_CHARS:
            raise LimitError(
                f"the chat template has over {MAX_SOURCE_CHARS:,} characters, the limit"
            )
        environment = _Environment()
        _budget.reset()
        try:
            tree = _Rewriter(environment).visit(environment.parse(source))
            self._template = environment.from_string(tree.set_environment(environment))
        except TemplateSyntaxError as error:
            raise LoadError(f"line {error.lineno} of the chat template: {error.message}") from None
        except (RecursionError, SyntaxError, MemoryError, ValueError) as error:
            raise LimitError(
                f"the chat template is too nested or large to compile: {error}"
            ) from None

    def render(self, variables: Mapping[str, Any]) -> str:
        _budget.reset()
        context = self._template.new_context(dict(variables))
        try:
            return _concat(self._template.root_render_func(context))
        except Error:
            raise
        except RecursionError:
            raise LimitError("the chat template, or a message, nests too deeply") from None
        except SecurityError as error:
            raise EncodeError(f"the chat template does what is not allowed: {error}") from None
        except Exception as error:  # a template can make any operation fail
            cause = error.message if isinstance(error, TemplateError) else repr(error)
            raise EncodeError(
                f"line {self._line_of(error)} of the chat template fails on these messages: {cause}"
            ) from None

    def _line_of(self, error: Exception) -> int:
        line, trace = 1, error.__traceback__
        while trace is not None:
            if trace.tb_frame.f_globals.get("__jinja_template__") is self._template:
                line = self._template.get_corresponding_lineno(trace.tb_lineno)
            trace = trace.tb_next
        return line
