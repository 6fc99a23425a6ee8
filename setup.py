"""Compile every module in bpe_cli/kernels into an extension, for the stable ABI if there is one."""

import os
import platform
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from Cython.Compiler import Options
from setuptools import Extension, setup

# In the API of 3.13 and later, `None` is a function call, and hot loops compare arguments to it.
API_VERSION = "0x030C0000"
LIMITED_API = not sysconfig.get_config_var("Py_GIL_DISABLED")  # free-threaded Python has none

Options.docstrings = False


def compiler_flags():
    if sys.platform == "win32":
        return []
    flags = ["-O3", "-funroll-loops", "-g0"]
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))
    version = subprocess.run([*compiler, "--version"], capture_output=True).stdout
    if b"clang" in version and platform.machine() == "x86_64":
        # Or it turns conditional moves into branches, which the hot loops would mispredict.
        flags += ["-mllvm", "-x86-cmov-converter=false"]
    return flags


FLAGS = compiler_flags()

kernels = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        depends=["setup.py"],
        define_macros=[("Py_LIMITED_API", API_VERSION)] if LIMITED_API else [],
        py_limited_api=LIMITED_API,
        extra_compile_args=FLAGS,
    )
    for source in sorted(Path("bpe_cli/kernels").rglob("*.py"))
    if source.stem != "__init__"
]

setup(
    ext_modules=cythonize(
        kernels,
        build_dir="build",
        compiler_directives={
            "infer_types": True,
            "cdivision": True,
            "freethreading_compatible": True,  # or importing a kernel turns the GIL on
            # These two make the modules smaller and quicker to import.
            "binding": False,
            "auto_pickle": False,
        },
    ),
    options={
        "bdist_wheel": {"py_limited_api": "cp315"} if LIMITED_API else {},
        "build_ext": {"parallel": os.cpu_count()},
    },
)
