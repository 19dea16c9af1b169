"""A `weft serve` process and a plain client for it, for tests and benchmarks."""

import http.client
import json
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

Value = TypeVar("Value")


def eventually(condition: Callable[[], Value], seconds: float = 60) -> Value:
    """The condition's first value that is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"not within {seconds} s")
        time.sleep(0.01)
    return value


@dataclass(frozen=True)
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> dict[str, Any]:
        return dict(json.loads(self.body))


class Client:
    """One connection, which is kept alive."""

    def __init__(self, url: str) -> None:
        self.connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=300)

    def ask(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> Answer:
        """A dict is sent as JSON."""
        content: Any = json.dumps(body).encode() if isinstance(body, dict) else body
        headers = {"Content-Type": "application/json", **(headers or {})}
        self.connection.request(method, path, content, headers)
        response = self.connection.getresponse()
        return Answer(response.status, response.headers, response.read())


class Server:
    """Listens on a free port of loopback. Its log goes to a file."""

    def __init__(
        self, command: Sequence[str | Path], log: Path, variables: Mapping[str, str] | None = None
    ) -> None:
        self.log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [*command, "--port=0"], stdout=subprocess.PIPE, stderr=file, env=variables
            )
        assert self.process.stdout
        with self.process.stdout as printed:
            self.url = printed.readline().decode().strip()
        if not self.url:
            self.process.wait()
            raise RuntimeError(log.read_text())

    def __enter__(self) -> "Server":
        try:
            eventually(self.is_healthy, 300)
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self.process.send_signal(2)
        self.process.wait(60)

    def ask(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> Answer:
        client = Client(self.url)
        try:
            return client.ask(method, path, body, headers)
        finally:
            client.connection.close()

    def is_healthy(self) -> bool:
        return self.ask("GET", "/health").status == 200

    def metrics(self) -> dict[str, float]:
        lines = self.ask("GET", "/metrics").body.decode().splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in pairs}

    def ranks(self) -> dict[int, int]:
        """The process of each rank that lives."""
        ranks = {}
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if f"\nPPid:\t{self.process.pid}\n" in (folder / "status").read_text():
                    for variable in (folder / "environ").read_bytes().split(b"\0"):
                        if variable.startswith(b"WEFT_RANK="):
                            ranks[int(variable.split(b"=")[1])] = int(folder.name)
            except OSError:  # it has ended
                continue
        return ranks


def resident_mib(process: int) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1024
