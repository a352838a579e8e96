"""Times tokenseam and llguidance on regexes or grammars that neither has seen, on Llama 3.

A step fills the mask, tests the next token's bit and advances. Nothing is run twice, so the mean
step includes every mask that has to be worked out.
"""

import gc
from statistics import geometric_mean
from time import thread_time

from llguidance import grammar_from

from benchmarks.report import table
from benchmarks.schema_engines import Llguidance, Tokenseam, llama_encoding


class Ours(Tokenseam):
    def compile(self, source):
        syntax, text = source
        return self.ts.regex(text) if syntax == "regex" else self.ts.grammar(text, syntax)


class Theirs(Llguidance):
    def compile(self, source):
        return self.matcher(self.tok, grammar_from(*source), log_level=0)


def walk(engine, source, texts):
    """Seconds to compile and fill the first mask, and seconds a step."""
    mask = memoryview(engine.mask)
    began = thread_time()
    compiled = engine.compile(source)
    engine.start(compiled)[0]()
    ready = thread_time() - began
    stepping = 0.0
    for ids in texts:
        fill, advance, is_complete = engine.start(compiled)
        began = thread_time()
        for token in ids:
            fill()
            if not (mask[token >> 5] >> (token & 31) & 1 and advance(token)):
                raise ValueError(f"{type(engine).__name__} refuses id {token} under {source}")
        stepping += thread_time() - began
        if not is_complete():
            raise ValueError(f"{type(engine).__name__} finds a text incomplete under {source}")
    return ready, stepping / sum(map(len, texts))


def compare(cases, warm_up):
    """`cases` has a name, a syntax, a source and some texts each; `warm_up` loads the code."""
    engines, encode = (Ours(), Theirs()), llama_encoding().encode_ordinary
    for engine in engines:
        for syntax, source in warm_up:
            walk(engine, (syntax, source), [encode("x")])
    gc.freeze()
    rows, totals = [], [0.0, 0.0]
    for name, syntax, source, texts in cases:
        ids = [encode(text) for text in texts]
        steps = sum(map(len, ids))
        (ready, step), (their_ready, their_step) = (
            walk(engine, (syntax, source), ids) for engine in engines
        )
        totals = [totals[0] + step * steps, totals[1] + their_step * steps]
        compiling = [ready * 1e3, their_ready * 1e3, their_ready / ready]
        rows.append([name, *compiling, steps, step * 1e6, their_step * 1e6, their_step / step])
    means = [geometric_mean(column) for column in list(zip(*rows, strict=True))[1:]]
    steps = sum(row[4] for row in rows)
    overall = [totals[0] / steps * 1e6, totals[1] / steps * 1e6, totals[1] / totals[0]]
    header = ["", "compile and first mask, ms", "llguidance", "ratio", "steps"]
    table(
        [*header, "mean step, µs", "llguidance", "ratio"],
        [
            *rows,
            ["geometric mean", *means[:3], "", *means[4:]],
            ["all steps", "", "", "", steps, *overall],
        ],
    )
