"""Formats against examples from their RFCs, and against the standard library's parsers."""

import datetime
import ipaddress
import json
import random
import re
import uuid
from urllib.parse import urlsplit

import pytest

import tokenseam as ts
from tests.schema.judging import acceptor, byte_tokenizer, dumps, random_text

EXAMPLES = {
    "date": (["2024-02-29", "2000-02-29"], ["2023-02-29", "1900-02-29", "2024-04-31", "2024-1-01"]),
    "time": (["23:20:50.52Z", "16:39:57-08:00"], ["12:00:00", "24:00:00Z"]),
    "date-time": (["1985-04-12T23:20:50.52Z"], ["1985-04-12 23:20:50Z", "1985-04-12T23:20Z"]),
    "duration": (["P3Y6M4DT12H30M5S", "P2W", "PT0S"], ["P", "PT", "P1W2D", "P1D2H"]),
    "email": (["a.b+c@example.com", '"a b"@[127.0.0.1]'], ["a..b@example.com", "a@-b", "é@b.c"]),
    "idn-email": (["é@example.com"], ["é"]),
    "hostname": (["example.com", "a" * 63], ["a" * 64, "-a", "a_b", "a." * 127 + "a", ""]),
    "idn-hostname": (["example.com"], ["xn--X", "a b"]),
    "ipv4": (["192.168.0.1"], ["256.0.0.1", "01.0.0.1", "1.1.1"]),
    "ipv6": (["::", "::ffff:1.2.3.4", "1:2:3:4:5:6:7::"], ["1::2::3", "1:2:3:4:5:6:7", "12345::"]),
    "uri": (["ldap://[2001:db8::7]/c=GB?objectClass?one", "urn:a:b"], ["//a/b", "a:é", "a:%2"]),
    "uri-reference": (["", "../g?y#s", "//g", "g:h"], ["\\a", "1:a", "#a#b"]),
    "iri": (["http://é.example/😊"], ["/é", "a: b"]),
    "iri-reference": (["/é"], ["\\é"]),
    "uri-template": (["/a/{term:1}/{+path*}{?x,y}"], ["/{a", "/{}"]),
    "uuid": (["f81d4fae-7dec-11d0-A765-00a0c91e6bf6"], ["f81d4fae7dec11d0a76500a0c91e6bf6"]),
    "json-pointer": (["", "/a~1b/0", "/ "], ["a", "/~2"]),
    "relative-json-pointer": (["0#", "2/a"], ["01", "/a", "0##"]),
    "regex": (["^[a-z0-9_-]+(\\.\\d{1,3})*$", "a|(?:b)"], ["(", "a**", "[z-a]", "a{2,1}"]),
}
PARSERS = {
    "date": datetime.date.fromisoformat,
    "time": lambda text: datetime.time.fromisoformat(text.upper()),
    "date-time": lambda text: datetime.datetime.fromisoformat(text.upper()),
    "ipv4": ipaddress.IPv4Address,
    "ipv6": ipaddress.IPv6Address,
    "uuid": uuid.UUID,
    "uri": lambda text: urlsplit(text.replace("[V", "[v")).scheme[0],
    "regex": re.compile,
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples(name):
    valid, invalid = EXAMPLES[name]
    accepts = acceptor({"format": name})
    assert [text for text in valid + invalid if accepts(dumps(text))] == valid


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", PARSERS)
def test_random_texts_parse(name):
    rng = random.Random(0)
    matcher = ts.Matcher(byte_tokenizer(), ts.json_schema({"type": "string", "format": name}))
    texts = list(filter(None, (random_text(matcher, rng) for _ in range(40))))
    assert len(texts) > 30
    for text in texts:
        assert PARSERS[name](json.loads(text)) is not None


def test_a_negated_partial_format_allows_no_string_that_may_be_valid():
    accepts = acceptor({"not": {"type": "string", "format": "regex"}})
    assert accepts("1")
    assert not accepts('"((((((a))))))"')
