"""Hub ids, against a small hub of the test's own, in processes that have an empty cache."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

from tests.formats.samples import gguf_file, tokenizer_json

COMMIT = "a" * 40
GGUF = gguf_file(model="gpt2", pre="gpt-2", tokens=["a", "b"], merges=[]) + bytes(40 << 20)
FILES = {
    "tokenizer.json": json.dumps(tokenizer_json()).encode(),
    "generation_config.json": b'{"eos_token_id": 2}',
    "model.safetensors": b"weights",
    "text/vocab.txt": b"[UNK]\na\nb\nc\nd\n",
    "small.gguf": GGUF,
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        name = path.partition("/resolve/")[2].partition("/")[2]
        if "/owner/model" not in path:
            self.answer(404, b"", {"X-Error-Code": "RepoNotFound"})
        elif name in FILES:
            data = FILES[name]
            first, _, last = self.headers.get("Range", "bytes=0-")[6:].partition("-")
            part = data[int(first) : int(last or len(data)) + 1]
            if self.command == "GET":
                self.server.sent[name] = self.server.sent.get(name, 0) + len(part)
            headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha1(data[:999]).hexdigest()}
            self.answer(206 if "Range" in self.headers else 200, part, headers)
        elif "/tree/" in path or "/paths-info/" in path:
            files = [{"path": n, "size": len(data)} for n, data in FILES.items() if "/" not in n]
            self.answer(200, json.dumps([f | {"type": "file", "oid": "0"} for f in files]).encode())
        else:
            siblings = [{"rfilename": name} for name in FILES]
            self.answer(200, json.dumps({"id": "x", "sha": COMMIT, "siblings": siblings}).encode())

    do_HEAD = do_POST = do_GET

    def answer(self, status, body, headers=()):
        self.send_response(status)
        for key, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *arguments):
        self.server.requests += 1


@pytest.fixture
def hub(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.sent, server.requests = {}, 0
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    program = """if True:
        import sys, tokenseam as ts
        for name in sys.argv[1:]:
            try:
                tok = ts.load(name)
                print(len(tok), sorted(tok.eos_ids))
            except ts.LoadError as error:
                print(error)
    """

    def load(*names, **variables):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        variables |= {"HF_HOME": str(tmp_path), "NO_PROXY": "127.0.0.1"}
        variables["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        command = [sys.executable, "-c", program, *names]
        done = subprocess.run(command, env=inherited | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    server.load = load
    yield server
    server.shutdown()
    server.server_close()


def test_only_what_is_needed_is_fetched_and_only_once(hub, tmp_path):
    names = ["owner/model", "owner/model/text", "owner/model/text/vocab.txt"]
    assert hub.load(*names) == ["3 [2]", "5 []", "5 []"]
    assert set(hub.sent) == {"tokenizer.json", "generation_config.json", "text/vocab.txt"}
    hub.requests = 0
    assert hub.load(*names) == ["3 [2]", "5 []", "5 []"]
    for listing in tmp_path.glob(f"assets/**/{COMMIT}"):
        listing.unlink()  # as if another library had filled the cache
    found, missing = hub.load("owner/model", "owner/other", HF_HUB_OFFLINE="1")
    assert found == "3 [2]"
    assert missing.startswith("owner/other: there is no such file or folder, and the hub")
    assert hub.requests == 0


def test_a_gguf_file_is_not_downloaded_and_a_wrong_name_is_explained(hub):
    found, no_model, no_file = hub.load("owner/model/small.gguf", "owner/gone", "owner/model/gone")
    assert found == "2 []"
    assert hub.sent["small.gguf"] < len(GGUF) / 2
    assert "hf auth login" in no_model
    assert "has no file or folder 'gone'" in no_file


def test_a_partly_filled_cache_is_completed_or_refused(hub, tmp_path):
    hub.load("owner/model")
    (config,) = tmp_path.glob("hub/*/snapshots/*/generation_config.json")
    config.unlink()
    assert "only some of the tokenizer's files" in hub.load("owner/model", HF_HUB_OFFLINE="1")[0]
    next(tmp_path.glob(f"assets/**/{COMMIT}")).unlink()
    names = "owner/model", "owner/model/tokenizer.json", "owner/model/text"
    whole, one_file, absent = hub.load(*names, HF_HUB_OFFLINE="1")
    assert whole.endswith(f"load {config.parent}") and one_file == "3 []"
    assert "the hub did not give it" in absent
    assert hub.load("owner/model") == ["3 [2]"]
