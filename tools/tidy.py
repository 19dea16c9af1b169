"""Runs clang-tidy on the files that are named. Nearly all its time goes to LibTorch's headers, so
files that are compiled alike are read together, as one."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BATCH = 12


def batches_of(files: list[str]) -> list[list[str]]:
    """Leaves out what is not compiled, as the CUDA modules are without a toolkit."""
    entries = json.loads(Path("build/compile_commands.json").read_text())
    flags = {each["file"]: each["command"].partition(" -o ")[0] for each in entries}
    alike = defaultdict(list)
    for file in sorted({str(Path(each).resolve()) for each in files} & set(flags)):
        includes_itself = "HWY_TARGET_INCLUDE" in Path(file).read_text()
        alike[file if includes_itself else flags[file]].append(file)
    batches = [
        group[first : first + BATCH]
        for group in alike.values()
        for first in range(0, len(group), BATCH)
    ]
    return sorted(batches, key=len, reverse=True)


def check(batch: list[str]) -> str:
    """The findings. Files whose private names clash are read apart."""
    command = ["clang-tidy", "-p", "build", "--quiet", batch[0]]
    command += [f"--extra-arg=-include{file}" for file in batch[1:]]
    run = subprocess.run(command, capture_output=True, text=True)
    if len(batch) > 1 and "[clang-diagnostic-" in run.stdout:
        return check(batch[: len(batch) // 2]) + check(batch[len(batch) // 2 :])
    return run.stdout + run.stderr if run.returncode != 0 else ""


def main() -> None:
    batches = batches_of(sys.argv[1:])
    print(f"clang-tidy: {sum(map(len, batches))} files", flush=True)
    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(check, batches):
            print(findings, end="", flush=True)
            failed |= bool(findings)
    sys.exit(failed)


if __name__ == "__main__":
    main()
