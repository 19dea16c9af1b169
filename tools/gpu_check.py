"""Runs the tests on a GPU, then the benchmarks, from the bundle that `make bundle` builds."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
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


def passes_tests(variables: dict[str, str]) -> bool:
    """In shards, side by side: most of a test's time goes to starting its processes."""
    oracle = BUNDLE / "tests/oracle/make_references.py"
    references = [sys.executable, str(oracle), variables["WEFT_REFERENCES"], "--device-tests"]
    subprocess.run(references, env=variables, check=True)
    shards = max(len(os.sched_getaffinity(0)) // 2, 1)

    def passes_shard(index: int) -> bool:
        own = {"GTEST_TOTAL_SHARDS": str(shards), "GTEST_SHARD_INDEX": str(index)}
        own |= {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
        command = [
            str(BUNDLE / "bin/weft_tests"),
            "--gtest_brief=1",
            f"--gtest_filter={DEVICE_TESTS}",
        ]
        run = subprocess.run(
            command, env=variables | own, check=False, capture_output=True, text=True
        )
        print(run.stdout, run.stderr, flush=True)
        return run.returncode == 0

    with ThreadPoolExecutor(shards) as pool:
        return all(list(pool.map(passes_shard, range(shards))))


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
        for_compare = [
            "--variants",
            "int8",
            "fp8",
            "graphs",
            "--steps=10",
            "--full",
            "--rounds=1",
            *for_compare,
        ]

    with tempfile.TemporaryDirectory() as scratch:
        variables = environment(Path(scratch), arguments.device)
        if arguments.only != "benchmarks" and not passes_tests(variables):
            raise SystemExit("some tests failed")
        if arguments.only != "tests":
            command = [sys.executable, str(BUNDLE / "tools/compare.py")]
            command += [f"--weft={BUNDLE / 'bin/weft'}", f"--device={arguments.device}"]
            command += ["--phases", "step", "decode", *for_compare]  # the bundle has no demo model
            raise SystemExit(subprocess.run(command, env=variables, check=False).returncode)


if __name__ == "__main__":
    main()
