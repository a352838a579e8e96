"""Regexes against llguidance: the time to the first mask, and the mean step."""

import re

from benchmarks.report import corpus
from benchmarks.walks import compare

SHORT = {
    "choice": ("positive|negative|neutral", "positive", "neutral"),
    "date": (
        r"\d{4}-\d{2}-\d{2}T\d{2}:\d{2}:\d{2}Z",
        "2024-02-29T13:45:10Z",
        "1999-12-31T23:59:59Z",
    ),
    "phone": (r"\(?\d{3}\)?[ -]\d{3}-\d{4}", "(415) 555-0132", "212-555-0199"),
    "IPv4": (
        r"((25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(25[0-5]|2[0-4]\d|1?\d?\d)",
        "192.168.10.254",
        "8.8.4.4",
    ),
    "UUID": (
        "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        "3f2a9c1e-77b4-4d0a-9e15-c8d2f6a0b391",
        "00d1e5aa-1c3f-4b77-8a20-5e9fbb0c4d12",
    ),
    "float": (r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?", "-1234.5678e-12", "3.14159265"),
    "email": (
        r"[a-zA-Z0-9._%+-]+@[a-zA-Z0-9.-]+\.[a-zA-Z]{2,}",
        "first.last+news@mail.example.org",
        "support_team@example.com",
    ),
    "URL": (
        r"https?://[\w.-]+(:\d+)?(/[\w./%-]*)?(\?[\w=&%-]*)?",
        "https://www.example.com:8080/docs/getting-started/index.html?lang=en&page=2",
        "http://example.org/a/b",
    ),
    "identifier": ("[A-Za-z_][A-Za-z0-9_]{0,63}", "parse_request_headers_v2", "HttpClientFactory"),
    "version": (r"v\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?", "v12.4.103-beta.7", "v0.1.0"),
    "any case": ("(?i)(yes|no), because [a-z ]+\\.", "Yes, because the sky scatters blue light."),
    "record": (
        r'\{"name": "[\w ]{1,40}", "age": \d{1,3}, "city": "[^"\\]{1,40}"\}',
        '{"name": "Ada Lovelace", "age": 36, "city": "London, England"}',
        '{"name": "Kurt Gödel", "age": 71, "city": "Princeton"}',
    ),
    "CSV": (
        r"([A-Z][a-z]+,\d+,\d+\.\d\d\n){1,20}",
        "Apples,12,3.50\nPears,7,12.00\nStrawberries,150,0.25\nPlums,3,9.99\n",
    ),
    "exponential": ("(a|b)*a(a|b){24}", "abba" * 5 + "a" + "baab" * 6),
    "long count": (r"\w{1,5000}", "internationalization_and_localization_" * 12),
}


def cases():
    for name, (pattern, *texts) in SHORT.items():
        yield name, "regex", pattern, texts
    folder = corpus() / "text"
    english, russian, chinese = (
        " ".join(next(folder.glob(f"udhr/*{code}*")).read_text(encoding="utf-8").split())[2000:]
        for code in ("eng", "rus", "cmn")
    )
    words = re.findall("[a-z]+", english.lower())
    bullets = "".join(f"- {english[at : at + 70]}\n" for at in range(0, 350, 70))
    for name, pattern, text in [
        ("no e", "[^e]*", english[:1200].replace("e", "")),
        ("one line", r"[^\n]{1,600}", english[:590]),
        ("sentence", r"[A-Z][a-z]*( [a-z]+){5,60}\.", " ".join(["The", *words[:55]]) + "."),
        ("bullets", r"(- [^\n]{10,80}\n){3,5}", bullets),
        (
            "tags",
            r"<a>[^<]*</a>\s*<b>[^<]*</b>",
            f"<a>{english[:400]}</a>\n<b>{english[400:500]}</b>",
        ),
        ("letters", r"[\p{L}\p{N}\p{P} ]+", russian[:600]),
        ("Han", r"[\p{Han}，。]{1,200}", "".join(re.findall("[一-鿿，。]", chinese))[:150]),
    ]:
        yield name, "regex", pattern, [text]


if __name__ == "__main__":
    compare(cases(), warm_up=[("regex", "x|y")])
