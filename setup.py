"""Compiles each module that has a .pxd beside it. Without a C compiler they all run uncompiled."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

CHECKED = os.environ.get("TOKENSEAM_CHECKED") == "1"
REQUIRED = os.environ.get("TOKENSEAM_REQUIRE_COMPILED") == "1"
JOBS = min(os.cpu_count() or 1, 8)
# MSVC has no __builtin_prefetch, which is only a hint.
MSVC_FLAGS = ["/D__builtin_prefetch=__noop"]
FLAGS = MSVC_FLAGS if os.name == "nt" else ["-O3", "-g0", "-fwrapv", "-fno-strict-aliasing"]


class BuildAllOrNone(build_ext):
    """Compiled modules call each other in C, so one of them cannot fall back alone."""

    def build_extensions(self):
        if not REQUIRED and not self.can_compile():
            self.warn("no C compiler or no Python.h: tokenseam will run uncompiled, and slowly")
            self.extensions.clear()
            return
        from Cython.Build import cythonize

        translated = cythonize(
            self.extensions,
            build_dir="build/checked/cython" if CHECKED else "build/cython",
            include_path=["src"],
            nthreads=JOBS,
            compiler_directives={
                "language_level": 3,
                "boundscheck": CHECKED,
                "wraparound": True,
                "initializedcheck": CHECKED,
                "auto_pickle": False,
            },
        )
        sources = {extension.name: extension.sources for extension in translated}
        for extension in self.extensions:
            extension.sources = sources[extension.name]
        super().build_extensions()

    def can_compile(self):
        with TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text("#include <Python.h>\n")
            try:
                self.compiler.compile([str(probe)], output_dir=folder)
            except (BaseError, CCompilerError):
                return False
        return True


if __name__ == "__main__":
    setup(
        ext_modules=[
            Extension(
                ".".join(declarations.with_suffix("").parts[1:]),
                [declarations.with_suffix(".py").as_posix()],
                extra_compile_args=FLAGS,
            )
            for declarations in sorted(Path("src").rglob("*.pxd"))
        ],
        cmdclass={"build_ext": BuildAllOrNone},
        options={
            "build": {"build_base": "build/checked" if CHECKED else "build"},
            "build_ext": {"parallel": JOBS},
        },
    )
