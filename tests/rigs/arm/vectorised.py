"""vectorised.py SYSROOT...: fails unless every function declared VECTORISED has vector loops in the built kernels.

It disassembles this machine's AVX2 clones, and the NEON code built for each sysroot.
"""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path

KERNELS = Path("lpedge/vision/_kernels")
PIXEL_LOOPS = {"add_window": 2, "gradient_row": 2, "standardise_patch": 2}  # every other function has one
# By processor: the mark of the function's vector version, a full-width vector register, and a conditional branch.
SPELLINGS = {
    "x86_64": (".avx2", r"%ymm", r"j(?!mp)\w+"),
    "aarch64": ("", r"\bv\d+\.(16b|8h|4s|2d)", r"b\.\w+|[ct]bn?z"),
    "arm": ("", r"\bq\d+", r"b(ne|eq|[gl][te]|c[cs]|hi|ls|pl|mi)(\.[nw])?"),
}


def functions(library, triplet):
    """Each function's name, with its instructions as address, mnemonic and operands."""
    listing = subprocess.check_output([f"{triplet}-objdump", "-d", "--no-show-raw-insn", library], text=True)
    for name, body in re.findall(r"^\w+ <(.+)>:\n((?:.+\n)+)", listing, re.MULTILINE):
        yield name, re.findall(r"^ +(\w+):\t(\S+)[ \t]*(.*)", body, re.MULTILINE)


def vector_loops(instructions, register, branch):
    """The length of each unbroken run of instructions that uses vector registers and branches back to its start."""
    places = {address: place for place, (address, _, _) in enumerate(instructions)}
    for end, (_, mnemonic, operands) in enumerate(instructions):
        if re.fullmatch(branch, mnemonic):
            body = instructions[places.get(re.search(r"(\w+) <", operands)[1], end) : end]
            unbroken = not any(re.fullmatch(branch, mnemonic) for _, mnemonic, _ in body)
            if unbroken and any(re.search(register, operands) for _, _, operands in body):
                yield len(body) + 1


def loops_of(triplet, version):
    mark, register, branch = SPELLINGS[triplet.split("-")[0]]
    loops = {}
    for source in sorted(Path("cython_ext").glob("*.pyx")):
        if declared := re.findall(r"VECTORISED \w+ (\w+)\(", source.read_text(encoding="utf-8")):
            library = KERNELS / f"{source.stem}.cpython-{version.replace('.', '')}-{triplet}.so"
            compiled = list(functions(library, triplet))
            for name in declared:
                # The compiler may specialise a function, as NAME.constprop.0: the worst of its copies counts.
                copies = [code for symbol, code in compiled if symbol.split(".")[0] == name and mark in symbol]
                loops[name] = min((list(vector_loops(code, register, branch)) for code in copies), key=len, default=[])
    return loops


def main():
    builds = {"x86-64 AVX2": loops_of(sysconfig.get_config_var("MULTIARCH"), sysconfig.get_python_version())}
    for folder in map(Path, sys.argv[1:]):
        facts = dict(line.split("=") for line in (folder / "facts").read_text(encoding="utf-8").split())
        builds[folder.name] = loops_of(**facts)
    print(f"{'instructions in each vector loop':32}", *(f"{build:>15}" for build in builds))
    scalar = []
    for name in builds["x86-64 AVX2"]:
        print(f"{name:32}", *(f"{' '.join(map(str, loops[name])) or 'none':>15}" for loops in builds.values()))
        scalar += [
            f"{name} on {build}" for build, loops in builds.items() if len(loops[name]) < PIXEL_LOOPS.get(name, 1)
        ]
    if scalar:
        sys.exit(f"A pixel loop is scalar: {', '.join(scalar)}")


if __name__ == "__main__":
    main()
