"""The seam between an LLM's tokens and Unicode text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tokenseam.errors import ArgumentError as ArgumentError
from tokenseam.errors import ConstraintError as ConstraintError
from tokenseam.errors import ConvertError as ConvertError
from tokenseam.errors import EncodeError as EncodeError
from tokenseam.errors import Error as Error
from tokenseam.errors import GenerationError as GenerationError
from tokenseam.errors import LimitError as LimitError
from tokenseam.errors import LoadError as LoadError
from tokenseam.errors import TokenError as TokenError

__version__ = "0.1.0"

# Public names load on first use, so that a program pays only for the parts that it calls.
_HOMES = {
    "Tokenizer": "tokenizer",
    "Stream": "decoding.stream",
    "Constraint": "constraints.constraint",
    "Matcher": "constraints.matcher",
    "fill_masks": "constraints.matcher",
    "apply_masks": "constraints.buffers",
    "regex": "constraints.basic",
    "choice": "constraints.basic",
    "text": "constraints.basic",
    "grammar": "constraints.grammars",
    "sequence": "constraints.composition",
    "either": "constraints.composition",
    "repeat": "constraints.composition",
    "optional": "constraints.composition",
    "until": "constraints.composition",
    "token": "constraints.composition",
    "think": "constraints.thinking",
    "tool_calls": "constraints.tools",
    "ToolCall": "constraints.tools",
    "load": "loading",
    "inspect": "audit.inspection",
    "Inspection": "audit.inspection",
    "check": "audit.checking",
    "Report": "audit.checking",
    "diff": "audit.comparison",
    "Comparison": "audit.comparison",
    "convert": "audit.conversion",
    "Conversion": "audit.conversion",
    "Finding": "audit.findings",
    "json_schema": "constraints.schema.lowering",
    "load_model": "generation.loading",
    "Model": "generation.model",
    "Generation": "generation.result",
}

if TYPE_CHECKING:
    from tokenseam.audit.checking import Report as Report
    from tokenseam.audit.checking import check as check
    from tokenseam.audit.comparison import Comparison as Comparison
    from tokenseam.audit.comparison import diff as diff
    from tokenseam.audit.conversion import Conversion as Conversion
    from tokenseam.audit.conversion import convert as convert
    from tokenseam.audit.findings import Finding as Finding
    from tokenseam.audit.inspection import Inspection as Inspection
    from tokenseam.audit.inspection import inspect as inspect
    from tokenseam.constraints.basic import choice as choice
    from tokenseam.constraints.basic import regex as regex
    from tokenseam.constraints.basic import text as text
    from tokenseam.constraints.buffers import apply_masks as apply_masks
    from tokenseam.constraints.composition import either as either
    from tokenseam.constraints.composition import optional as optional
    from tokenseam.constraints.composition import repeat as repeat
    from tokenseam.constraints.composition import sequence as sequence
    from tokenseam.constraints.composition import token as token
    from tokenseam.constraints.composition import until as until
    from tokenseam.constraints.constraint import Constraint as Constraint
    from tokenseam.constraints.grammars import grammar as grammar
    from tokenseam.constraints.matcher import Matcher as Matcher
    from tokenseam.constraints.matcher import fill_masks as fill_masks
    from tokenseam.constraints.schema.lowering import json_schema as json_schema
    from tokenseam.constraints.thinking import think as think
    from tokenseam.constraints.tools import ToolCall as ToolCall
    from tokenseam.constraints.tools import tool_calls as tool_calls
    from tokenseam.decoding.stream import Stream as Stream
    from tokenseam.generation.loading import load_model as load_model
    from tokenseam.generation.model import Model as Model
    from tokenseam.generation.result import Generation as Generation
    from tokenseam.loading import load as load
    from tokenseam.tokenizer import Tokenizer as Tokenizer
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'tokenseam' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"tokenseam.{_HOMES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
