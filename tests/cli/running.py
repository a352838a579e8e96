"""Runs the command line, in this process or in one of its own."""

import subprocess
import sys

import pytest

from tokenseam.cli.main import main

COMMAND = [sys.executable, "-m", "tokenseam"]


def run(capfd, *arguments):
    """The exit status, standard output and standard error."""
    capfd.readouterr()
    with pytest.raises(SystemExit) as ending:
        main(list(map(str, arguments)))
    return ending.value.code, *capfd.readouterr()


def start(*arguments, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes | options)
