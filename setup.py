"""Compiles each module that has a .pxd beside it. Without a C compiler they run uncompiled."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("TOKENSEAM_CHECKED") == "1"
FLAGS = [] if os.name == "nt" else ["-O3", "-g0", "-fwrapv", "-fno-strict-aliasing"]

extensions = cythonize(
    [
        Extension(
            ".".join(declarations.with_suffix("").parts[1:]),
            [declarations.with_suffix(".py").as_posix()],
            extra_compile_args=FLAGS,
        )
        for declarations in sorted(Path("src").rglob("*.pxd"))
    ],
    build_dir="build/checked" if CHECKED else "build/cython",
    include_path=["src"],
    compiler_directives={
        "language_level": 3,
        "boundscheck": CHECKED,
        "wraparound": True,
        "initializedcheck": CHECKED,
        "auto_pickle": False,
    },
)
for extension in extensions:
    extension.optional = os.environ.get("TOKENSEAM_REQUIRE_COMPILED") != "1"

setup(ext_modules=extensions, options={"build_ext": {"parallel": os.cpu_count()}})
