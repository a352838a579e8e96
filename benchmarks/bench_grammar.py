"""Grammars against llguidance: the time to the first mask, and the mean step."""

import gzip
import json
from itertools import islice
from pathlib import Path

from benchmarks.report import corpus
from benchmarks.walks import compare

EXAMPLES = Path(__file__).parent.parent / "examples"

QUERIES = [
    "SELECT name, email FROM customers WHERE country = 'New Zealand' AND age >= 18 LIMIT 10;",
    "SELECT c.name, SUM(o.total * (1 - o.discount)) AS revenue\nFROM customers AS c\n"
    "LEFT JOIN orders AS o ON o.customer_id = c.id\nGROUP BY c.name HAVING COUNT(*) > 5\n"
    "ORDER BY revenue DESC;",
    "SELECT DISTINCT title FROM books WHERE author_id IN (SELECT id FROM authors WHERE born"
    " BETWEEN 1800 AND 1899) AND NOT (title LIKE '%war%' OR isbn IS NULL);",
    "SELECT AVG(n) FROM (SELECT COUNT(*) AS n FROM visits GROUP BY day) AS daily;",
]
FORMULAS = [
    "(price * quantity - discount) * (1 + tax_rate / 100)",
    "sqrt((x2 - x1) ** 2 + (y2 - y1) ** 2)",
    "max(0, min(1.5e3, principal * (1 + rate / 12) ** (12 * years))) % 360",
    "-b + sqrt(b * b - 4 * a * c) / (2 * a)",
]
PROGRAMS = [
    "fn gcd(a, b) {\n    while b != 0 {\n        let rest = a % b;\n        a = b;\n"
    "        b = rest;\n    }\n    return a;\n}\n",
    "fn greet(name, times) {\n    // Says hello, but never more than ten times.\n"
    '    if times > 10 || !is_known(name) {\n        fail("too many greetings for one day");\n'
    '    } else {\n        print("Hello, " + name, (times - 1) * 2.5);\n    }\n}\n\n'
    'fn main() {\n    greet("world", 3);\n}',
]
JSON_IN_LARK = r"""
?start: value
?value: object | array | ESCAPED_STRING | SIGNED_NUMBER | "true" | "false" | "null"
array: "[" [value ("," value)*] "]"
object: "{" [pair ("," pair)*] "}"
pair: ESCAPED_STRING ":" value
%import common (ESCAPED_STRING, SIGNED_NUMBER, WS)
%ignore WS
"""
SETTINGS = r"""
start: section+
section: "section" CNAME "{" (setting | section)* "}"
setting: CNAME "=" value ";"
value: ESCAPED_STRING | INT | CNAME | "[" value ("," value)* "]"
COMMENT: /#[^\n]*/
%import common (CNAME, ESCAPED_STRING, INT, WS)
%ignore WS
%ignore COMMENT
"""
SETTINGS_TEXTS = [
    'section server {\n  # Where the service listens for connections.\n  host = "example.org";\n'
    "  ports = [80, 443];\n  section limits { max_connections = 1024; mode = strict; }\n}",
    "section logging {\n  level = debug; # Turn this down before a release.\n"
    '  targets = ["console", "a rotating file"];\n}\nsection cache { size = 512; }',
]
NOTES = r"""
root ::= "# " line "\n" section+
section ::= "## " line item+ "\n"
item ::= "- " ("[x] " | "[ ] ") line
line ::= [^\n#]+ "\n"
"""
NOTES_TEXTS = [
    "# Plan for the week\n\n## Before the release\n- [x] Write the upgrade guide and have it read\n"
    "- [ ] Measure start-up time on a slow laptop\n\n## Afterwards\n- [ ] Answer open questions\n\n"
]


def documents(count):
    with gzip.open(corpus() / "schemas" / "maskbench.jsonl.gz", "rt", encoding="utf-8") as lines:
        values = (test["data"] for line in lines for test in json.loads(line)["tests"][:1])
        texts = (json.dumps(value, ensure_ascii=False) for value in values)
        return list(islice((text for text in texts if text[0] in "[{" and len(text) < 800), count))


def cases():
    some = documents(20)
    for name, texts in [
        ("sql.lark", QUERIES),
        ("arithmetic.lark", FORMULAS),
        ("program.gbnf", PROGRAMS),
        ("json.gbnf", some[:10]),
    ]:
        yield name, name.partition(".")[2], (EXAMPLES / name).read_text(encoding="utf-8"), texts
    yield "JSON in Lark", "lark", JSON_IN_LARK, some[10:]
    yield "settings with comments", "lark", SETTINGS, SETTINGS_TEXTS
    yield "Markdown notes", "gbnf", NOTES, NOTES_TEXTS


if __name__ == "__main__":
    compare(cases(), warm_up=[("lark", 'start: "x" | /y/'), ("gbnf", 'root ::= "x" | [y]')])
