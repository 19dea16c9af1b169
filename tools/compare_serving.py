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
from functools import partial
from pathlib import Path
from typing import Any

from served import Answer, Client, Server, eventually, resident_mib
from timing import PROMPT, print_heading, print_row, timed, toml_value

MODEL = Path(__file__).resolve().parent.parent / "configs/demo-model"
GENERATIONS = "/v1/images/generations"
# The side of a picture, its steps, and how many are timed.
CASES = {"small": (128, 2, 100), "large": (1024, 1, 4)}
LAYOUTS: dict[str, dict[str, int]] = {
    "default": {},
    "one-thread": {"threads": 1},
    "replicas": {"replicas": 2},
}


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
        return self.ms_between_lines([self.example, self.job, "png", *[PROMPT] * (self.count + 2)])

    def server_figures(self) -> tuple[float, float, float]:
        """With four clients, the time of a picture and how many phases run at once. With one, the
        time that none of them takes."""

        def phases_of(answer: Answer) -> float:
            return float(sum(answer.json["data"][0]["report"]["seconds"].values()))

        with self.serve() as server, ThreadPoolExecutor(4) as clients:
            eventually(lambda: (x := server.metrics())["weft_replicas_ready"] == x["weft_replicas"])

            def ask_together(count: int) -> list[Answer]:
                ask = partial(server.ask, "POST", GENERATIONS)
                return list(clients.map(ask, [{"seed": 7}] * count))

            ask_together(2)
            answers, together = timed(lambda: ask_together(self.count))
            client = Client(server.url)
            ask_alone = partial(client.ask, "POST", GENERATIONS, {"seed": 7})
            alone = [timed(ask_alone) for _ in range(self.count)]
        added = statistics.median(seconds - phases_of(answer) for answer, seconds in alone)
        return 1000 * together / self.count, sum(map(phases_of, answers)) / together, 1000 * added


def compare(bench: Bench, arguments: argparse.Namespace) -> None:
    print("Milliseconds a picture; medians of the rounds.")
    titles = ("weft run", "C++ API", "Server", "Phases at once", "The server adds")
    print_heading("Size", "[parallel]", *titles)
    for case in arguments.cases:
        for layout in arguments.layouts:
            bench.write_job(case, LAYOUTS[layout])
            rounds = [
                (bench.run_ms(), bench.api_ms(), *bench.server_figures())
                for _ in range(arguments.rounds)
            ]
            print_row(case, layout, *map(statistics.median, zip(*rounds, strict=True)))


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
    parser.add_argument("--layouts", nargs="+", choices=list(LAYOUTS), default=list(LAYOUTS))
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
