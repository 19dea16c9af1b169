"""Runs the tests on a GPU, then the benchmarks, from the bundle that `make bundle` builds."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import torch

BUNDLE = Path(__file__).resolve().parent.parent
# The rest of the tests run on the CPU whatever the device.
DEVICE_TESTS = "*Ops*:*Attention*:*Parity*:*Shards*:*TrueWidth*:*Nccl*:*SpeedUps*"


def environment(scratch: Path, device: str) -> dict[str, str]:
    usable = ("-py3-none-", "-abi3-", f"-cp3{sys.version_info.minor}-")
    for wheel in (BUNDLE / "wheels").glob("*.whl"):
        if any(tag in wheel.name for tag in usable):
            zipfile.ZipFile(wheel).extractall(scratch / "packages")
    shutil.unpack_archive(BUNDLE / "libraries.tar.gz", scratch / "lib", filter="data")
    libraries = [BUNDLE / "lib", scratch / "lib", Path(torch.__file__).parent / "lib"]
    searched = [*map(str, libraries), os.environ.get("LD_LIBRARY_PATH", "")]
    return {
        **os.environ,
        "LD_LIBRARY_PATH": ":".join(filter(None, searched)),
        "PYTHONPATH": f"{BUNDLE / 'tools'}:{scratch / 'packages'}",
        "WEFT_REFERENCES": str(scratch / "references"),
        "WEFT_TEST_DEVICE": device,
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go to compare.py, such as --no-full."
    )
    parser.add_argument("--device", default="cuda", help="cpu tries the bundle without a GPU")
    parser.add_argument("--only", choices=["tests", "benchmarks"])
    arguments, for_compare = parser.parse_known_args()
    if arguments.device == "cuda":
        if not torch.cuda.is_available():
            raise SystemExit("gpu-check needs a CUDA GPU, and torch sees none")
        print(torch.cuda.get_device_name(), flush=True)
        for_compare = ["--steps=28", "--full", "--rounds=1", *for_compare]

    with tempfile.TemporaryDirectory() as scratch:
        variables = environment(Path(scratch), arguments.device)
        commands: list[list[str | Path]] = []
        if arguments.only != "benchmarks":
            oracle = BUNDLE / "tests/oracle/make_references.py"
            commands.append(
                [sys.executable, oracle, variables["WEFT_REFERENCES"], "--device-tests"]
            )
            commands.append([BUNDLE / "bin/weft_tests", f"--gtest_filter={DEVICE_TESTS}"])
        if arguments.only != "tests":
            fixed = [f"--weft={BUNDLE / 'bin/weft'}", f"--device={arguments.device}"]
            fixed += ["--phases", "step", "decode"]  # the bundle has no demo model
            commands.append([sys.executable, BUNDLE / "tools/compare.py", *fixed, *for_compare])
        for command in commands:
            if status := subprocess.run(command, env=variables, check=False).returncode:
                raise SystemExit(status)


if __name__ == "__main__":
    main()
