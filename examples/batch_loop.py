"""Constraints in a sampling loop of your own. Random logits stand in for the model."""

import numpy as np

import tokenseam as ts

tok = ts.load("openai-community/gpt2")
width, budget = 50304, 24  # Models often have more logits than tokens.
schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
constraints = [ts.json_schema(schema), ts.regex(r"\d{4}-\d\d-\d\d"), ts.choice(["yes", "no"])]
prompt = tok.encode("The answer:\n")

matchers = [ts.Matcher(tok, each, width, prompt, max_tokens=budget) for each in constraints]
streams = [tok.stream(prompt) for _ in constraints]
texts = [""] * len(constraints)
masks = np.empty((len(constraints), (width + 31) // 32), np.int32)
rng = np.random.default_rng(0)

for _ in range(budget):
    ts.fill_masks(matchers, masks)  # On the CPU, while the model runs.
    logits = rng.standard_normal((len(constraints), width), np.float32)
    ts.apply_masks(logits, masks)  # NumPy, or torch on any device.
    for row, token in enumerate(logits.argmax(axis=1)):
        matchers[row].advance(token)  # A row that has ended can only repeat its end token.
        texts[row] += streams[row].push(token)
    if all(matcher.is_finished for matcher in matchers):
        break

for constraint, text, stream in zip(constraints, texts, streams, strict=True):
    print(ascii(constraint.parse(text + stream.finish())))
