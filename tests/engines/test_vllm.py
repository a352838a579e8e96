"""The processor under vLLM's own loader, validator, request state and sampler.

Their kernels run in Triton's interpreter, on the CPU. `Engine` stands in for the model runner.
"""

import json
import re
from types import SimpleNamespace

import jsonschema
import pytest
import torch

from tests import tokenizers

pytest.importorskip("vllm")

from vllm import SamplingParams
from vllm.exceptions import VLLMValidationError
from vllm.platforms import current_platform
from vllm.v1.worker.gpu import buffer_utils
from vllm.v1.worker.gpu.sample.logits_processor import loader
from vllm.v1.worker.gpu.sample.sampler import Sampler
from vllm.v1.worker.gpu.states import RequestState

from tokenseam.integrations import vllm as adapter

NAME = "tokenseam.integrations.vllm:LogitsProcessor"
WIDTH, END = 50304, 50256
SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}
A, B, C, AB = 64, 65, 66, 397


class Engine:
    def __init__(self):
        device = torch.device("cpu")
        self.states = RequestState(4, 256, 256, 2, WIDTH, device)
        model = SimpleNamespace(tokenizer=tokenizers.HUB["gpt2"], tokenizer_revision=None)
        config = SimpleNamespace(model_config=model, speculative_config=None, reasoning_config=None)
        processors = loader.build_custom_logits_processors(config, self.states, False, [NAME])
        self.sampler = Sampler(
            config, 4, WIDTH, device, self.states, custom_logits_processors=processors
        )
        self.ids = {}

    def add(self, name, prompt, output=(), max_tokens=50, logit_bias=None, min_tokens=0, **given):
        self.ids[name] = [*prompt, *output]
        self.states.remove_request(name)
        self.states.add_request(name, len(prompt), self.ids[name].copy(), 0, max_tokens)
        params = SamplingParams(
            max_tokens=max_tokens,
            min_tokens=min_tokens,
            stop_token_ids=[END],
            logit_bias=logit_bias,
            extra_args={f"tokenseam_{key}": value for key, value in given.items()} or None,
        )
        self.sampler.add_request(self.states.req_id_to_index[name], params)
        self.states.apply_staged_writes()
        self.sampler.apply_staged_writes()

    def commit(self, name, ids):
        self.ids[name] += ids
        history = self.states.all_token_ids.gpu[self.states.req_id_to_index[name]]
        history[: len(self.ids[name])] = torch.tensor(self.ids[name])

    def step(self, names, drafts=(), unread=0):
        """Each request has a row for its last token that was read, and one for each draft."""
        slots = torch.tensor([self.states.req_id_to_index[name] for name in names])
        rows = []
        for name, slot in zip(names, slots.tolist(), strict=True):
            at = len(self.ids[name]) - 1 - unread
            tokens = [self.ids[name][at], *drafts]
            rows += [(slot, local, token, at + local) for local, token in enumerate(tokens)]
        expanded, local, tokens, positions = torch.tensor(rows).T.contiguous()
        return self.sampler.apply_sampling_params(
            torch.randn(len(rows), WIDTH),
            expanded_idx_mapping=expanded,
            idx_mapping=slots,
            idx_mapping_np=slots.numpy(),
            pos=positions,
            input_ids=tokens,
            expanded_local_pos=local,
            seq_lens_upper_bound_np=positions.numpy()[len(drafts) :: len(drafts) + 1] + 1,
        )

    def allowed(self, name, **options):
        return [row.isfinite().nonzero().flatten().tolist() for row in self.step([name], **options)]


@pytest.fixture
def engine(monkeypatch):
    monkeypatch.setattr(current_platform, "device_type", "cpu")
    monkeypatch.setattr(buffer_utils, "is_uva_available", lambda: False)
    monkeypatch.setattr(buffer_utils, "is_pin_memory_available", lambda: False)
    torch.manual_seed(0)
    return Engine()


@pytest.fixture
def log(monkeypatch):
    lines = []
    monkeypatch.setattr(adapter.logger, "error", lambda text, error: lines.append(text % error))
    return lines


def test_a_batch_whose_rows_move_and_end(engine):
    engine.add("json", [5], json=json.dumps(SCHEMA), close=1, max_tokens=20)
    engine.add("regex", [5, 6], regex="[a-z]{9}終")
    engine.add("think", [5], choice=["yes", "no"], think_budget=9)
    engine.add("free", [7])
    live = ["json", "regex", "think"]
    while live := [name for name in reversed(live) if engine.ids[name][-1] != END]:
        logits = engine.step([*live, "free"])
        assert logits[-1].isfinite().all()
        for name, row in zip([*live, "free"], logits, strict=True):
            engine.commit(name, [int(row.argmax())])
    decode = tokenizers.load("gpt2").decode
    jsonschema.validate(json.loads(decode(engine.ids["json"][1:])), SCHEMA)
    assert len(engine.ids["json"]) <= 21
    assert re.fullmatch("[a-z]{9}終", decode(engine.ids["regex"][2:]))
    assert re.fullmatch(r"(?s)\s*<think>.*</think>\s*(yes|no)", decode(engine.ids["think"][1:]))


def test_drafts_have_rows_of_their_own(engine):
    engine.add("one", [5], gbnf='root ::= "ab"')
    assert engine.allowed("one", drafts=[C, B]) == [[A, AB], [END], [END]]
    assert engine.allowed("one", drafts=[A, B]) == [[A, AB], [B], [END]]
    engine.commit("one", [A, B])
    assert engine.allowed("one", drafts=[END, -1]) == [[END], [END], [END]]


def test_a_prompt_in_chunks_preemption_and_a_reused_slot(engine):
    engine.add("one", [5, 6, 7], output=[A], lark='start: "ab"')
    assert len(engine.allowed("one", unread=2)[0]) == WIDTH
    assert engine.allowed("one") == [[B]]
    engine.add("one", [5])
    assert len(engine.allowed("one")[0]) == WIDTH


def test_a_request_that_cannot_go_on_ends_alone(engine, log):
    engine.add("tight", [5], regex="(終 ){9}", close=True, max_tokens=2)
    engine.add("short", [5], output=[A], regex="a", min_tokens=5)
    engine.add("biased", [5], regex="b", logit_bias={A: 100})
    assert engine.step(["tight", "short", "biased"]).argmax(1).tolist() == [END, END, B]
    assert "max_tokens=2" in log[0] and "no token is allowed" in log[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tokenseam_regex": "("}, "column"),
        ({"tokenseam_regex": 1}, "str"),
        ({"tokenseam_json": {"type": "text"}}, "#/type"),
        ({"tokenseam_json": object()}, "JSON data"),
        ({"tokenseam_schema": "{}"}, "give one of"),
        ({"tokenseam_regex": "a", "tokenseam_choice": ["a"]}, "give one of"),
        ({"tokenseam_regex": "a", "tokenseam_think_budget": "x"}, "budget"),
    ],
)
def test_bad_arguments_are_refused_at_admission(arguments, message):
    validate = loader.build_custom_logits_processors_params_validator([NAME])
    validate(SamplingParams(extra_args={"other": 1}))
    with pytest.raises(VLLMValidationError, match=message):
        validate(SamplingParams(extra_args=arguments))
