"""Times the server and the C++ API against `weft run`, and puts the server under load."""

import argparse
import base64
import hashlib
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from served import Client, Server, eventually, resident_mib
from timing import PROMPT, print_heading, print_row, toml_value

MODEL = Path(__file__).resolve().parent.parent / "configs/demo-model"
GENERATIONS = "/v1/images/generations"
# The side of a picture, its steps, and how many are timed.
CASES = {"small": (128, 2, 100), "large": (1024, 1, 6)}


class Bench:
    def __init__(self, build: Path, scratch: Path) -> None:
        self.weft = build / "bin/weft"
        self.example = build / "bin/embed"
        self.scratch = scratch
        self.job = scratch / "job.toml"
        self.count = 0

    def write_job(self, case: str, parallel: Mapping[str, Any]) -> None:
        side, steps, self.count = CASES[case]
        defaults = {"prompt": PROMPT, "width": side, "height": side}
        defaults |= {"num_inference_steps": steps, "max_sequence_length": 16}
        tables = {"model": {"path": str(MODEL)}, "parallel": dict(parallel), "defaults": defaults}
        self.job.write_text("".join(f"{key} = {toml_value(x)}\n" for key, x in tables.items()))

    def serve(self) -> Server:
        return Server([self.weft, "serve", self.job], self.scratch / "log")

    def ms_between_lines(self, command: Sequence[str | Path]) -> float:
        """Of a program that prints a line for each result. The first two warm up."""
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=self.scratch
        ) as process:
            assert process.stdout
            times = [time.perf_counter() for _ in process.stdout]
        assert len(times) == self.count + 2
        return 1000 * (times[-1] - times[1]) / self.count

    def run_ms(self) -> float:
        requests = toml_value([{"seed": 7}] * (self.count + 2))
        command = [self.weft, "run", self.job, "--overwrite", f"--set=request={requests}"]
        return self.ms_between_lines([*map(str, command)])

    def api_ms(self) -> float:
        return self.ms_between_lines([self.example, self.job, *[PROMPT] * (self.count + 2)])

    def server_ms(self) -> tuple[float, float, float]:
        """With four clients; with one; and how much of that the model's phases did not take."""
        with self.serve() as server, ThreadPoolExecutor(4) as clients:
            eventually(lambda: (x := server.metrics())["weft_replicas_ready"] == x["weft_replicas"])

            def ask_together(count: int) -> None:
                list(clients.map(lambda _: server.ask("POST", GENERATIONS, {}), range(count)))

            ask_together(2)
            start = time.perf_counter()
            ask_together(self.count)
            together = (time.perf_counter() - start) / self.count

            client, wholes, extras = Client(server.url), [], []
            for _ in range(self.count):
                start = time.perf_counter()
                answer = client.ask("POST", GENERATIONS, {"seed": 7})
                wholes.append(time.perf_counter() - start)
                extras.append(
                    wholes[-1] - sum(answer.json["data"][0]["report"]["seconds"].values())
                )
        return 1000 * together, 1000 * statistics.mean(wholes), 1000 * statistics.median(extras)


def compare(bench: Bench, arguments: argparse.Namespace) -> None:
    print("Milliseconds a picture; the best of the rounds.")
    titles = ("weft run", "C++ API", "server, 4 clients", "server, 1 client", "outside the model")
    print_heading("Size", "[parallel]", *titles)
    for case in arguments.cases:
        for parallel in ({}, {"threads": 1}, {"replicas": 2}):
            bench.write_job(case, parallel)
            rounds = [
                (bench.run_ms(), bench.api_ms(), *bench.server_ms())
                for _ in range(arguments.rounds)
            ]
            print_row(case, toml_value(parallel), *map(min, zip(*rounds, strict=True)))


def load(bench: Bench, arguments: argparse.Namespace) -> None:
    """Each answer must be the picture that its seed gives alone."""
    seeds, stages = 50, 5
    bench.write_job("small", {})
    print_heading("Requests", "Wrong or lost", "A second", "Server, MiB", "Rank, MiB")
    with bench.serve() as server, ThreadPoolExecutor(arguments.clients) as clients:

        def picture(number: int) -> str:
            answer = server.ask("POST", GENERATIONS, {"seed": number % seeds})
            if answer.status != 200:
                raise SystemExit(f"request {number}: {answer.status} {answer.body!r}")
            return hashlib.sha256(base64.b64decode(answer.json["data"][0]["b64_json"])).hexdigest()

        expected = [picture(seed) for seed in range(seeds)]
        assert len(set(expected)) == seeds
        wrong, each = 0, arguments.requests // stages
        for done in range(each, arguments.requests + 1, each):
            numbers, start = range(done - each, done), time.perf_counter()
            found = zip(numbers, clients.map(picture, numbers), strict=True)
            wrong += sum(digest != expected[number % seeds] for number, digest in found)
            rate = each / (time.perf_counter() - start)
            processes = (server.process.pid, server.ranks()[0])
            print_row(done, wrong, rate, *map(resident_mib, processes))
    if wrong:
        raise SystemExit("some answers were another request's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--only", choices=["compare", "load"])
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--requests", type=int, default=1000)
    parser.add_argument("--clients", type=int, default=32)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in (compare, load):
            if arguments.only in (None, part.__name__):
                part(Bench(arguments.build.resolve(), Path(scratch)), arguments)


if __name__ == "__main__":
    main()
