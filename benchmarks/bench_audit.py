"""The audit commands, each as a new process, against the nearest thing that other tools offer."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.report import corpus, seconds, table
from tests import tokenizers as known

# The round trips of `check`, in batches, without any of its other checks.
ROUND_TRIPS = """
import sys, tokenizers
tok = tokenizers.Tokenizer.from_file(sys.argv[1])
texts = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
texts += tok.decode_batch([[n] for n in range(tok.get_vocab_size())])
for at in range(0, len(texts), 1 << 14):
    part = texts[at : at + (1 << 14)]
    ids = [row.ids for row in tok.encode_batch_fast(part, add_special_tokens=False)]
    sum(map(str.__ne__, part, tok.decode_batch(ids)))
"""
VISUALIZER = """
import sys, tokenizers, tokenizers.tools
tok = tokenizers.Tokenizer.from_file(sys.argv[1])
text = open(sys.argv[2], encoding="utf-8").read()
print(tokenizers.tools.EncodingVisualizer(tok, default_to_notebook=False)(text))
"""
# It does not verify what it writes.
CONVERTER = """
import sys
from transformers.convert_slow_tokenizer import TikTokenConverter
TikTokenConverter(sys.argv[1]).converted().save(sys.argv[2])
"""


def process(*arguments, repeats=2):
    command = [sys.executable, *map(str, arguments)]

    def run():
        status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
        assert status in ((0, 1) if "diff" in command else (0,)), command

    return seconds(run, repeats)


def row(job, ours, peer_name="", *peer):
    time = process("-m", "tokenseam", *ours)
    if not peer:
        return job, time, "", "", ""
    other = process("-c", *peer, repeats=1)
    return job, time, peer_name, other, other / time


def rows(folder):
    gpt2, llama3, ranks = map(known.path, ("gpt2", "llama3-json", "llama3"))
    line, novel = folder / "line.txt", corpus() / "text/prose/en-pride-and-prejudice.txt"
    line.write_text("Hello, world 😊", "utf-8")
    chapter = folder / "chapter.txt"  # the visualizer's time grows with the square of the length
    chapter.write_text(novel.read_text("utf-8")[:30_000], "utf-8")
    for name, file in (("a line", line), ("30,000 characters", chapter)):
        ours = "inspect", llama3, "--file", file, "--html"
        yield row(f"inspect --html, {name}", ours, "EncodingVisualizer", VISUALIZER, llama3, file)
    yield row("inspect, a novel", ("inspect", llama3, "--file", novel))
    yield row("check GPT-2", ("check", gpt2))
    yield row("check Llama 3", ("check", llama3), "tokenizers, round trips", ROUND_TRIPS, llama3)
    yield row("check XLM-R", ("check", known.path("xlm-roberta")))
    yield row("diff GPT-2, JSON and GGUF", ("diff", gpt2, known.path("gpt-2.gguf")))
    yield row("diff Llama 3, JSON and ranks", ("diff", llama3, ranks))
    yield row("diff GPT-2 and Llama 3", ("diff", gpt2, llama3))
    ours = "convert", ranks, folder / "a.json", "--force"
    peer = "transformers, unverified", CONVERTER, ranks, folder / "b.json"
    yield row("convert Llama 3 ranks to JSON", ours, *peer)
    for name, ending in (
        ("llama3-json", "gguf"),
        ("mistral", "gguf"),
        ("t5-sentencepiece", "json"),
    ):
        ours = "convert", known.path(name), folder / f"a.{ending}", "--force"
        yield row(f"convert {name} to .{ending}", ours)


def main():
    with tempfile.TemporaryDirectory() as folder:
        table(["job", "seconds", "peer", "its seconds", "ratio"], list(rows(Path(folder))))


if __name__ == "__main__":
    main()
