import os
import sys
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, SourceFileLoader
from pathlib import Path

import pytest

import tokenseam


def pytest_addoption(parser):
    parser.addoption("--uncompiled", action="store_true", help="import .py files, not extensions")


def pytest_configure(config):
    if config.getoption("--uncompiled"):
        package = Path(tokenseam.__file__).parent
        for marker in package.rglob("__init__.py"):
            folder = str(marker.parent)
            sys.path_importer_cache[folder] = FileFinder(
                folder, (SourceFileLoader, SOURCE_SUFFIXES)
            )


@pytest.fixture(scope="session")
def corpus():
    if "TOKENSEAM_CORPUS" not in os.environ:
        pytest.skip("TOKENSEAM_CORPUS is not set")
    return Path(os.environ["TOKENSEAM_CORPUS"])
