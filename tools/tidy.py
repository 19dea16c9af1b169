"""Runs clang-tidy on the files that are named. Nearly all its time goes to LibTorch's headers, so
files that the build compiles as one are read as one here too."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def commands_for(files: set[str]) -> Iterator[list[str]]:
    """Leaves out what is not compiled, as the CUDA modules are without a toolkit."""
    for unit in json.loads(Path("build/compile_commands.json").read_text()):
        members = [unit["file"]]
        if unit["file"].endswith(".cxx"):
            members = re.findall(r'#include "(.*)"', Path(unit["file"]).read_text())
        if wanted := [each for each in members if each in files]:
            files -= set(wanted)
            flags = shlex.split(unit["command"].partition(" -o ")[0])[1:]
            flags += ["-Wno-unknown-warning-option", *(f"-include{each}" for each in wanted[1:])]
            yield ["clang-tidy-22", "--quiet", wanted[0], "--", *flags]


def findings_of(command: list[str]) -> str:
    run = subprocess.run(command, capture_output=True, text=True)
    return run.stdout + run.stderr if run.returncode != 0 else ""


def main() -> None:
    commands = list(commands_for({str(Path(each).resolve()) for each in sys.argv[1:]}))
    print(f"clang-tidy: {len(commands)} runs", flush=True)
    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(findings_of, sorted(commands, key=len, reverse=True)):
            print(findings, end="", flush=True)
            failed |= bool(findings)
    sys.exit(failed)


if __name__ == "__main__":
    main()
