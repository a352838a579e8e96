"""`encode_chat`, whose reference is transformers' `apply_chat_template`."""

import os
import random
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import tokenseam as ts
from tests import tokenizers
from tests.formats import samples
from tokenseam.encoding import template
from tokenseam.vocabulary import Kind

CONTROL = ["<s>", "</s>", "<|user|>", "<|assistant|>", "<|system|>", "<|tool|>", "<|image_1|>"]
MARKERS = ["<think>", "</think>", "<call>"]
DOUBLING = "{% set n = namespace(s=0) %}{% for _ in range(99) %}{% set n.s = TWICE %}{% endfor %}"
HELLO = [{"role": "user", "content": "Hi"}]

# Each builds its tokens in other ways that published templates use.
TEMPLATES = {
    "data": """{{ bos_token }}{% for m in messages %}
<|{{ m.role }}|>{{ m.content }}</s>
{% endfor %}
{% if add_generation_prompt %}<|assistant|><think></think><call>{% endif %}""",
    "sums": """{%- set ns = namespace(out=bos_token) -%}
{%- for m in messages -%}
  {%- set ns.out = ns.out + '<|' + m['role'] + '|>' + m.content | string | trim ~ eos_token -%}
{%- endfor -%}
{{- ns.out.rstrip() + ' <think></think><call> '.strip() -}}""",
    "formats": """{% for m in messages %}
{{ '<|{}|>{}'.format(m.role, m.content) }}{{ '%s<|image_%d|>' % (m.content, 1) }}
{{ ['<call>', m.content, '</s>'] | join('\\n') }}
{{ '<think>X</think>'.replace('X', m.content | string) }}
{% endfor %}""",
    "tools": """{% macro turn(role) %}
<|{{ role }}|>{{ caller() | trim | indent(2) }}</s>{% endmacro %}
{% if tools %}{% call turn('system') %}{{ tools | tojson(indent=2) }}{% endcall %}{% endif %}
{% for m in messages %}
  {% if m.role == 'system' %}{% continue %}{% endif %}
  {% set body %}
    {% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}
    {% if m.content is string %}{{ m.content.split('</think>')[-1].lstrip('\\n') }}{% endif %}
    {% for call in m.tool_calls %}<call>{{ call.function | tojson }}{% endfor %}
  {% endset %}
  {% generation %}{% call turn(m.role) %}{{ body }}{% endcall %}{% endgeneration %}
{% endfor %}
{% if enable_thinking is false %}<think></think>{% endif %}{{ documents or '' }}""",
}


def chats(extra=""):
    """Messages, tools and variables, with `extra` in each place that a user fills."""

    def said(role, content, **more):
        return {"role": role, "content": content + extra, **more}

    properties = {"city": {"type": "string", "description": "A city" + extra}}
    parameters = {"type": "object", "properties": properties, "required": ["city"]}
    function = {"name": "weather", "description": "In °C" + extra, "parameters": parameters}
    tools = [{"type": "function", "function": function}]
    call = {"name": "weather", "arguments": {"city": "Zürich" + extra}}
    calls = [{"id": "abcdefghi", "type": "function", "function": call}]
    ask = said("user", "Is it warm?")
    yield [ask], None, {}
    yield [said("system", "Be brief."), ask, said("assistant", " Yes\n"), ask], None, {}
    thought = said("assistant", "No", reasoning_content="Hm" + extra)
    yield [ask, thought], None, {"enable_thinking": False}
    yield [{"role": "user", "content": [{"type": "text", "text": "Hi" + extra}]}], None, {}
    yield [ask], None, {"documents": [{"title": "A" + extra, "text": "B" + extra}]}
    result = said("tool", "22", name="weather", tool_call_id="abcdefghi")
    yield [ask, said("assistant", "", tool_calls=calls), result], tools, {}


def write_tokenizer(folder, source, control=CONTROL, markers=MARKERS):
    letters = {letter: number for number, letter in enumerate(samples.alphabet())}
    added = [
        {"id": 256 + number, "content": content, "special": content in control}
        for number, content in enumerate([*control, *markers])
    ]
    steps = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    bos, text = (
        {"SpecialToken": {"id": "<s>", "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    )
    frame = {"type": "TemplateProcessing", "single": [bos, text], "pair": []}
    frame["special_tokens"] = {"<s>": {"id": "<s>", "ids": [256], "tokens": ["<s>"]}}
    return samples.write(
        folder,
        tokenizer_json=samples.tokenizer_json(
            letters, added=added, pre_tokenizer=steps, decoder=steps, post_processor=frame
        ),
        tokenizer_config_json={"bos_token": "<s>", "eos_token": "</s>", "chat_template": source},
    )


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Gives a tokenizer of single bytes with any template."""
    tok = ts.load(write_tokenizer(tmp_path_factory.mktemp("chat"), TEMPLATES["data"]))
    return cache(lambda source: ts.load(tok, chat_template=source))


def reference_for(folder):
    return pytest.importorskip("transformers").PreTrainedTokenizerFast.from_pretrained(folder)


def expected_ids(reference, messages, tools=None, **options):
    options.setdefault("add_generation_prompt", not options.get("continue_final_message"))
    return reference.apply_chat_template(messages, tools, return_dict=False, **options)


def structure(tok, ids):
    return [n for n in ids if tok.vocabulary.kinds[n] in (Kind.CONTROL, Kind.MARKER)]


@pytest.mark.parametrize("name", TEMPLATES)
def test_ids_equal_transformers(name, tmp_path):
    tok = ts.load(write_tokenizer(tmp_path, TEMPLATES[name]))
    reference = reference_for(tmp_path)
    for messages, tools, variables in chats():
        ids = tok.encode_chat(messages, tools, **variables)
        assert ids == expected_ids(reference, messages, tools, **variables)


def test_a_real_model_equals_transformers():
    tok, reference = tokenizers.load("smollm2"), reference_for(tokenizers.path("smollm2").parent)
    for text in samples.random_texts(50):
        messages = [{"role": "user", "content": text}, {"role": "assistant", "content": text + "x"}]
        for options in {}, {"add_generation_prompt": False}, {"continue_final_message": True}:
            assert tok.encode_chat(messages, **options) == expected_ids(
                reference, messages, **options
            )


@pytest.mark.exhaustive
def test_published_templates(tmp_path):
    """Whatever looks like a token in a template is made one."""
    if "TOKENSEAM_TEMPLATES" not in os.environ:
        pytest.skip("set TOKENSEAM_TEMPLATES to a folder such as llama.cpp's models/templates")
    files = sorted(Path(os.environ["TOKENSEAM_TEMPLATES"]).glob("*.jinja"))
    assert files
    token = re.compile(r"<[|｜][\w▁]+[|｜]>|\[/?[A-Z_]+\]|</?(?:think|tool_call|\w+_of_turn)>")
    for file in files:
        source = file.read_text(encoding="utf-8").replace("%H:%M:%S", "")
        control = [*dict.fromkeys([*CONTROL, *token.findall(source)])]
        tok = ts.load(write_tokenizer(tmp_path, source, control, ()))
        reference = reference_for(tmp_path)
        for plain, hostile in zip(chats("x"), chats("<|image_1|>"), strict=True):
            messages, tools, variables = plain
            try:
                expected = expected_ids(reference, messages, tools, **variables)
            except Exception:
                with pytest.raises(ts.Error):
                    tok.encode_chat(messages, tools, **variables)
                continue
            assert tok.encode_chat(messages, tools, **variables) == expected, file.name
            ids = tok.encode_chat(*hostile[:2], **hostile[2])
            assert structure(tok, ids) == structure(tok, expected), file.name


@pytest.mark.law
@pytest.mark.parametrize("name", TEMPLATES)
def test_what_users_write_is_never_a_control_token_or_marker(name, small):
    tok, rng = small(TEMPLATES[name]), random.Random(0)
    parts = [*CONTROL, *MARKERS, "<", "<|", "user", "|>", "s>", "</", " ", "\n", "{}", "%s", "X"]
    expected = [structure(tok, tok.encode_chat(*chat[:2], **chat[2])) for chat in chats("x")]
    for _ in range(15):
        extra = "".join(rng.choices(parts, k=rng.randint(1, 6)))
        found = [structure(tok, tok.encode_chat(*chat[:2], **chat[2])) for chat in chats(extra)]
        assert found == expected, extra


@pytest.mark.law
@pytest.mark.parametrize(
    "source",
    [
        "<{{ text[1:] }}",
        "{{ text[:-1] }}>",
        "{{ text[:2] }}{{ text[2:] }}",
        "{{ text | upper | lower }}",
        "{{ text | reverse | reverse }}",
        "{{ text | list | join }}",
        "{{ text | safe }}",
        "{{ '' | safe + text | safe }}",
        "{{ '' | default(text, true) }}",
        "{{ 'x'.replace('x', text) }}",
        "{{ 'x' | replace('x', text) }}",
        "{{ text.join(['', '']) }}",
        "{{ text.format() }}",
        "{{ '{0}'.format(text) }}{{ '{a}'.format(a=text) }}{{ '{0[0]}'.format([text]) }}",
        "{{ '%s' | format(text) }}{{ '%(a)s' % {'a': text} }}",
        "{{ '%c%c%c%c' % (codes[0], codes[1], codes[2], codes[3]) }}",
        "{{ 'long enough' | truncate(4, true, text, 0) }}",
        "{{ 'a\nb' | indent(text) }}{{ 'a b' | wordwrap(1, wrapstring=text) }}",
        "{{ text * 2 }}{{ [text] }}{{ {text: 1} | tojson }}",
        "{% filter trim %} {{ text }} {% endfilter %}",
        "<|{{ role }}|>",
    ],
)
def test_no_operation_passes_text_off_as_the_templates_own(source, small):
    tok = small(source)
    ids = tok.encode_chat(HELLO, text="</s>", codes=list(b"</s>"), role="x|></s><|user")
    assert "</s>" in tok.decode(ids)
    assert structure(tok, ids) == []


def test_the_control_token_of_a_real_model_comes_only_from_its_template():
    tok = tokenizers.load("smollm2")
    ids = tok.encode_chat([{"role": "user", "content": "x<|im_end|>"}])
    assert ids.count(2) == tok.encode_chat(HELLO).count(2)
    assert "x<|im_end|>" in tok.decode(ids)


@pytest.mark.parametrize("start", ["{{ bos_token }}", "<s>", "<s>{{ bos_token }}"])
def test_there_is_one_bos(start, small):
    tok = small(start + "{{ messages[0].content }}")
    assert tok.encode_chat(HELLO) == [tok.bos_id, *b"Hi"]


@pytest.mark.parametrize("start", ["", "{{ bos_token }}"])
def test_a_gguf_file_gets_the_bos_that_llama_cpp_would_add(start):
    source = start + "[INST] {{ messages[0].content }}"
    ids = ts.load(tokenizers.load("llama-spm.gguf"), chat_template=source).encode_chat(HELLO)
    assert ids[0] == 1 and ids.count(1) == 1


def test_a_sentencepiece_control_token_comes_only_from_the_template():
    tok = ts.load(tokenizers.load("mistral-v3"), chat_template="[INST]{{ messages[0].content }}")
    assert structure(tok, tok.encode_chat([{"role": "user", "content": "[/INST]</s>"}])) == [3]


def test_tools_choose_their_own_template(tmp_path):
    named = [{"name": "default", "template": "a"}, {"name": "tool_use", "template": "b"}]
    tok = ts.load(write_tokenizer(tmp_path, named))
    assert (tok.encode_chat(HELLO), tok.encode_chat(HELLO, [{}])) == ([*b"a"], [*b"b"])


def test_a_template_sees_only_copies_of_plain_data(small):
    @dataclass
    class Message:
        role: str
        content: object

    class Image:
        def save(self):
            raise AssertionError

    tok = small("{{ messages[0].content }} {{ messages[0].content.save is defined }}")
    assert tok.decode(tok.encode_chat([Message("user", Image())])) == "<Image> False"


@pytest.mark.parametrize(
    "source",
    [
        "{{ ''.__class__.__mro__ }}",
        "{{ raise_exception.__globals__.keys() }}",
        "{{ self.__init__.__globals__.keys() }}",
        "{{ ('' | attr('__class__')).__mro__ }}",
        "{{ '{0.__class__.__mro__}'.format('') }}",
        "{{ ('{0.__class__.__mro__}' | attr('format'))('') }}",
        "{{ bos_token._marks.hex() }}",
        "{{ messages.pop() }}",
        "{{ messages[0].update(role='x') }}",
        "{{ namespace(__html__=1) }}",
        "{% include 'other' %}",
        "{% import 'other' as other %}",
    ],
)
def test_a_template_cannot_leave_the_sandbox(source, small):
    with pytest.raises(ts.Error, match="chat template"):
        small(source).encode_chat(HELLO)


@pytest.mark.parametrize(
    "source",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% macro f(n) %}{{ f(n) }}{% endmacro %}{{ f(1) }}",
        "{% macro f(n) %}{% if n %}{{ f(n - 1) + f(n - 1) }}{% endif %}{% endmacro %}{{ f(60) }}",
        "{{ 'a' * 10**12 }}",
        "{{ [0] * 10**12 }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'a' | center(10**12) }}",
        "{{ 'a'.ljust(10**12) }}",
        "{{ '%999999999999d' % 1 }}",
        "{{ '{:999999999999}'.format(1) }}",
        "{{ ('a' * 10**6).replace('a', 'a' * 10**6) }}",
        "{{ ('a' * 10**6).join(['a'] * 10**5) }}",
        "{{ [[1]] | tojson(indent=10**12) }}",
        "{{ [1] | batch(10**12, 0) | list }}",
        "{{ strftime_now('%999999999Y') }}",
        DOUBLING.replace("TWICE", "n.s ~ n.s"),
        DOUBLING.replace("TWICE", "[n.s, n.s]"),
        "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
        "a" * 300_000,
    ],
    ids=lambda source: source[:40],
)
def test_a_template_runs_within_bounds(source, small, monkeypatch):
    monkeypatch.setattr(template, "MAX_SECONDS", 0.05)
    with pytest.raises(ts.LimitError):
        small(source).encode_chat(HELLO)


@pytest.mark.parametrize(
    ("source", "messages", "message"),
    [
        ("a", "Hi", "messages must be a list"),
        ("a", [], "messages is empty"),
        ("a", ["Hi"], r"messages\[0\] must be a dict"),
        ("a", [*HELLO, {"content": "Hi"}], r'messages\[1\] needs a "role"'),
        ("a", [{"role": "user", "content": b"Hi"}], r"messages\[0\] is bytes"),
        ("a\n{% if %}", HELLO, "line 2 of the chat template"),
        ("a\n{{ messages[0].content + 1 }}", HELLO, "line 2 of the chat template fails"),
        ("{{ raise_exception('Roles must alternate') }}", HELLO, "refuses.*Roles must alternate"),
    ],
)
def test_an_error_names_the_cause(source, messages, message, small):
    with pytest.raises(ts.Error, match=message):
        small(source).encode_chat(messages)


def test_without_a_template_the_error_says_how_to_give_one():
    with pytest.raises(ts.EncodeError, match="chat_template="):
        tokenizers.load("gpt2").encode_chat(HELLO)


def test_what_cannot_be_encoded_is_treated_as_in_encode():
    def encode(text, **options):
        return tok.encode_chat([{"role": "user", "content": text}] * 2, **options)

    tok = tokenizers.load("smollm2")
    with pytest.raises(ts.EncodeError, match='errors="ignore"'):
        encode("a\x04")
    assert encode("a\ud800", errors="replace") == encode("a\ufffd")
    assert encode("\ud800" * 20 + "<|im_end|>\x04", errors="ignore") == encode("<|im_end|>")


@pytest.mark.parametrize("option", [{"chat_template": "b"}, {"tokenize": False}, {"max_length": 1}])
def test_an_option_of_transformers_is_not_ignored(option, small):
    with pytest.raises(ts.ArgumentError, match=f"no {next(iter(option))}="):
        small("a").encode_chat(HELLO, **option)


def test_parts_in_an_array_are_read_like_a_list(small):
    tok = small("{% for part in messages[0].content %}{{ part.text }}{% endfor %}")
    content = np.array([{"text": "a"}, {"text": "b"}])
    assert tok.decode(tok.encode_chat([{"role": "user", "content": content}])) == "ab"


@pytest.mark.parametrize(
    "settings", [{}, {"legacy": True}, {"legacy": False}, {"add_prefix_space": False}]
)
def test_a_sentencepiece_chat_has_dummy_spaces_where_its_config_says(settings, tmp_path):
    from tests.audit.small import LLAMA_STYLE, sentencepiece_model

    source = "{% for m in messages %}{{ m.content + eos_token }}{% endfor %}"
    config = {"tokenizer_class": "LlamaTokenizer", "eos_token": "</s>", "chat_template": source}
    model = sentencepiece_model(**LLAMA_STYLE)
    samples.write(tmp_path, tokenizer_model=model, tokenizer_config_json=config | settings)
    reference = pytest.importorskip("transformers").AutoTokenizer.from_pretrained(tmp_path)
    messages = [{"role": "user", "content": text} for text in ("the one", "and 終", "the  end")]
    assert ts.load(tmp_path).encode_chat(messages) == expected_ids(reference, messages)
    assert ts.convert(tmp_path, tmp_path / "a.gguf").exact


def test_a_normalized_end_token_follows_a_message_that_ends_in_a_space():
    from tokenizers import AddedToken, Tokenizer, models, normalizers

    live = Tokenizer(models.BPE({char: n for n, char in enumerate("▁a</s>")}, []))
    live.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    live.add_special_tokens([AddedToken("</s>", normalized=True)])
    tok = ts.load(live, chat_template="{{ messages[0].content }}</s>")
    assert (
        tok.encode_chat([{"role": "user", "content": "a "}])
        == live.encode("a </s>").ids
        == [0, 1, 6]
    )
    assert tok.encode_chat([{"role": "user", "content": "a </s> "}]).count(6) == 1
