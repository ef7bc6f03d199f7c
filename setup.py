"""Builds each kernel in cython_ext/ as a private module of lpedge.vision._kernels."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Debian's Python builds extensions at -O2, where the pixel loops stay scalar.
FLAGS = ["-O3", "-g0"]
if sysconfig.get_config_var("MULTIARCH") == "arm-linux-gnueabihf":
    FLAGS += ["-march=armv7-a", "-mfpu=neon-vfpv4"]  # the armhf compiler emits no NEON unless asked

kernels = [
    Extension(
        f"lpedge.vision._kernels.{source.stem}",
        [source.as_posix()],
        include_dirs=["cython_ext"],
        depends=["cython_ext/vectorise.h"],
        extra_compile_args=FLAGS,
    )
    for source in sorted(Path("cython_ext").glob("*.pyx"))
]

setup(
    options={"build_ext": {"parallel": os.cpu_count()}},
    ext_modules=cythonize(
        kernels,
        build_dir="build/cython",
        include_path=["cython_ext"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
        },
    ),
)
