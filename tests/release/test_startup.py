"""Starting stays quick as long as nothing heavy is imported before it is needed."""

import subprocess
import sys

import pytest

from tests import tokenizers

HEAVY = {"torch", "transformers", "numpy", "jinja2", "rich", "regex", "httpx", "httpx2", "Cython"}
PROGRAMS = {
    "import": "import tokenseam",
    "help": "from tokenseam.cli.main import main; main(['--help'])",
    "encode": f"import tokenseam; tokenseam.load({tokenizers.HUB['gpt2']!r}).encode('Hi')",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_nothing_heavy_is_imported(name):
    tokenizers.load("gpt2")  # so that it is in the cache
    command = [sys.executable, "-X", "importtime", "-c", PROGRAMS[name]]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "tokenseam" in imported and not imported & HEAVY
