"""Installs the last commit in each way that users can, and uses it outside the checkout.

    python scripts/check_install.py [--only WAY ...] [PYTHON ...]

Each way gets a fresh virtual environment with each Python. The oldest Python that is supported
also gets the oldest dependencies that are allowed, and torch to generate with.
"""

import argparse
import os
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
WAYS = ("wheel", "sdist", "git", "no-compiler")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def run(*command, folder, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(command, cwd=folder, env=environment | variables, check=True)


class Environment:
    def __init__(self, python, folder):
        self.folder = folder
        self.python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
        run(python, "-m", "venv", folder, folder=folder.parent)

    def install(self, *requirements, **variables):
        pip = self.python, "-m", "pip", "install", "--quiet"
        run(*pip, *requirements, folder=self.folder, **variables)

    def use(self, *arguments):
        run(self.python, "-I", ROOT / "tests/release/installed.py", *arguments, folder=self.folder)


def build(python, kind, folder):
    """A wheel is built from the sdist, which shows that the sdist is whole."""
    run("git", "clone", "--quiet", ROOT, "clone", folder=folder)
    builder = Environment(python, folder / "builder")
    builder.install("build")
    options = ["--sdist"] * (kind == "sdist")
    run(builder.python, "-m", "build", "-qq", *options, "-o", "dist", "clone", folder=folder)
    return next(folder.glob("dist/*.whl" if kind == "wheel" else "dist/*.tar.gz"))


def is_oldest(python):
    version = subprocess.check_output([python, "--version"], text=True).split()[1]
    return version.startswith(PROJECT["project"]["requires-python"].removeprefix(">=") + ".")


def check(python, way, folder):
    user = Environment(python, folder / "user")
    if way == "no-compiler":
        user.install("--no-cache-dir", f"git+{ROOT.as_uri()}", CC="no-such-compiler")
        user.use("uncompiled")
        return
    user.install(f"git+{ROOT.as_uri()}" if way == "git" else build(python, way, folder))
    user.use("compiled")
    if way == "wheel" and is_oldest(python):
        needs = PROJECT["project"]["dependencies"]
        user.install(*(need.replace(">=", "==") for need in needs))
        user.use("compiled")
    elif way == "git" and is_oldest(python):
        user.install(*PROJECT["dependency-groups"]["demo"])
        user.use("compiled", "generate")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("pythons", nargs="*", default=[sys.executable], metavar="PYTHON")
    parser.add_argument("--only", action="append", choices=WAYS)
    arguments = parser.parse_args()
    for python in arguments.pythons:
        for way in arguments.only or WAYS:
            with TemporaryDirectory() as folder:
                check(python, way, Path(folder))
            print(f"ok: {way} with {python}", flush=True)


if __name__ == "__main__":
    main()
