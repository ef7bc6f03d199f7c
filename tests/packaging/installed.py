"""installed.py SOURCE PHOTO: run by check-installs with the Python of a fresh installation."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import lpedge

source, photo = map(Path, sys.argv[1:])
package = Path(lpedge.__file__).parent
assert package.is_relative_to(sys.prefix), f"imported from {package}"

for file in (source / "lpedge").rglob("*"):
    installed = package / file.relative_to(source / "lpedge")
    assert file.is_dir() or (installed.exists() and installed.read_bytes() == file.read_bytes()), f"{file} is missing"
for kernel in (source / "cython_ext").glob("*.pyx"):
    importlib.import_module(f"lpedge.vision._kernels.{kernel.stem}")


def output_of(*arguments):
    return subprocess.check_output([Path(sys.prefix, "bin", "lpedge"), *arguments], text=True, timeout=120)


assert "detect" in output_of("--help")  # which imports every subcommand
for method in ("cascade", "mcmc"):
    plate = json.loads(output_of("detect", "--json", "--method", method, photo))["plates"][0]
    assert plate["colour"] == "white" and plate["text"], plate
