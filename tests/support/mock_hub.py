"""A Hugging Face hub on loopback, for the tests. Its repositories are FOLDER/OWNER/NAME.

It speaks the protocol that huggingface_hub does, and sends large files from a second port. It
writes its URL to standard error, and each request to FOLDER/log. Before each reply it reads
FOLDER/faults.json:

    "gated": the token that has access       "private": the same, for all that it serves
    "tags": {TAG: COMMIT}                    "listing": keys that replace those of a listing
    "outage": true                           "files": {NAME: [what befalls each GET in turn]}
    "etag": what it gives for every hash     "size": what it gives for every large file's size
    "storage": the second port's host name
"""

import argparse
import hashlib
import json
import re
import ssl
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

Files = dict[str, bytes]

ROUTES = {
    "list_files": r"/api/models/([^/]+/[^/]+)(?:/revision/([^/]+))?()",
    "list_tree": r"/api/models/([^/]+/[^/]+)/tree/([^/]+)()",
    "send_small": r"/api/resolve-cache/models/([^/]+/[^/]+)/([^/]+)/(.+)",
    "resolve": r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)",
}


def is_large(name: str) -> bool:
    return name.endswith((".safetensors", ".bin", ".gguf", ".model"))


def git_hash(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def hash_of(name: str, data: bytes) -> str:
    return hashlib.sha256(data).hexdigest() if is_large(name) else git_hash(data)


class Hub:
    """What the two servers share."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.storage_port = 0
        self.commits: dict[str, Files] = {}
        self.gets: Counter[str] = Counter()

    def faults(self) -> dict[str, Any]:
        return json.loads((self.folder / "faults.json").read_text())

    def commit(self, repository: str) -> str:
        """The folder as it is now. Its earlier states stay available."""
        root = self.folder / repository
        paths = sorted(path for path in root.rglob("*") if path.is_file())
        files = {str(path.relative_to(root)): path.read_bytes() for path in paths}
        commit = git_hash(repr([(name, git_hash(data)) for name, data in files.items()]).encode())
        self.commits[commit] = files
        return commit

    def next_fault(self, name: str) -> str:
        planned = self.faults().get("files", {}).get(name, [])
        if self.gets[name] >= len(planned):
            return ""
        self.gets[name] += 1
        return planned[self.gets[name] - 1]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    hub: Hub
    role: str

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        entry = {
            "server": self.role,
            "method": self.command,
            "path": unquote(path),
            "range": self.headers.get("Range", ""),
            "authorization": self.headers.get("Authorization", ""),
        }
        with (self.hub.folder / "log").open("a") as log:
            log.write(json.dumps(entry) + "\n")
        if self.hub.faults().get("outage"):
            self.close_connection = True
        else:
            self.answer(path)

    def do_HEAD(self) -> None:
        self.do_GET()

    def answer(self, path: str) -> None:
        raise NotImplementedError

    def reply(self, status: int, headers: dict[str, Any], body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def send_file(self, commit: str, name: str, headers: dict[str, Any]) -> None:
        data = self.hub.commits[commit][name]
        fault = self.hub.next_fault(name) if self.command == "GET" else ""
        if fault == "busy":
            self.reply(503, {}, b"try later")
            return
        if fault == "corrupt":
            data = data[:-1] + bytes([data[-1] ^ 1])
        if fault == "long":
            data += b"more"
        status = 200
        asked = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        if asked and fault != "whole":
            headers |= {"Content-Range": f"bytes {asked[1]}-{len(data) - 1}/{len(data)}"}
            status, data = 206, data[int(asked[1]) :]
        if fault not in ("cut", "stall"):
            self.reply(status, headers, data)
            return
        self.reply(status, headers | {"Content-Length": len(data)}, data[: len(data) // 2])
        self.close_connection = True
        if fault == "stall":
            self.rfile.read()  # until the client leaves


class Storage(Handler):
    role = "storage"

    def answer(self, path: str) -> None:
        _, commit, name = unquote(path).split("/", 2)
        self.send_file(commit, name, {"ETag": '"of-the-storage"'})


class Front(Handler):
    role = "hub"

    def answer(self, path: str) -> None:
        for action, route in ROUTES.items():
            if match := re.fullmatch(route, path):
                self.serve(action, match[1], unquote(match[2] or "main"), unquote(match[3]))
                return
        self.reply(404, {})

    def refuse(self, status: int, code: str, message: str) -> None:
        self.reply(status, {"X-Error-Code": code, "X-Error-Message": message}, message.encode())

    def serve(self, action: str, repository: str, revision: str, name: str) -> None:
        faults = self.hub.faults()
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if not (self.hub.folder / repository).is_dir() or faults.get("private", token) != token:
            self.refuse(404 if token else 401, "RepoNotFound", "Repository not found")
            return
        tags = faults.get("tags", {})
        commit = self.hub.commit(repository) if revision == "main" else tags.get(revision, revision)
        if commit not in self.hub.commits:
            self.refuse(404, "RevisionNotFound", "Revision not found")
        elif name and faults.get("gated", token) != token:  # anyone may list a gated model's files
            self.refuse(403 if token else 401, "GatedRepo", f"Access is restricted for {token}")
        elif name and name not in self.hub.commits[commit]:
            self.refuse(404, "EntryNotFound", "Entry not found")
        else:
            getattr(self, action)(repository, commit, name)

    def list_files(self, repository: str, commit: str, _: str) -> None:
        siblings = [{"rfilename": name} for name in self.hub.commits[commit]]
        listing = {"id": repository, "sha": commit, "siblings": siblings}
        self.reply(200, {}, json.dumps(listing | self.hub.faults().get("listing", {})).encode())

    def list_tree(self, _repository: str, commit: str, _: str) -> None:
        tree = []
        for name, data in self.hub.commits[commit].items():
            entry = {"type": "file", "path": name, "size": len(data), "oid": git_hash(data)}
            large = {"oid": hash_of(name, data), "size": len(data), "pointerSize": 134}
            tree.append(entry | ({"lfs": large} if is_large(name) else {}))
        self.reply(200, {}, json.dumps(tree).encode())

    def etag(self, commit: str, name: str) -> str:
        return f'"{self.hub.faults().get("etag", hash_of(name, self.hub.commits[commit][name]))}"'

    def resolve(self, repository: str, commit: str, name: str) -> None:
        headers = {"X-Repo-Commit": commit, "X-Linked-Etag": self.etag(commit, name)}
        if is_large(name):
            size = self.hub.faults().get("size", len(self.hub.commits[commit][name]))
            host = self.hub.faults().get("storage", "127.0.0.1")
            location = f"http://{host}:{self.hub.storage_port}/{commit}/{quote(name)}?signature=1"
            self.reply(302, headers | {"X-Linked-Size": size, "Location": location}, b"Found")
        else:
            location = f"/api/resolve-cache/models/{repository}/{commit}/{quote(name)}"
            self.reply(307, headers | {"Location": location}, b"Temporary Redirect")

    def send_small(self, _repository: str, commit: str, name: str) -> None:
        headers = {"X-Repo-Commit": commit, "ETag": "W/" + self.etag(commit, name)}
        self.send_file(commit, name, headers)


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *arguments: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):  # clients are made to leave early
            super().handle_error(*arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--certificate", help="with its key: the first port then speaks https")
    arguments = parser.parse_args()
    Handler.hub = Hub(arguments.folder)
    front, storage = (Server(("127.0.0.1", 0), handler) for handler in (Front, Storage))
    Handler.hub.storage_port = storage.server_port
    if arguments.certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(arguments.certificate)
        front.socket = context.wrap_socket(front.socket, server_side=True)
    threading.Thread(target=storage.serve_forever, daemon=True).start()
    scheme = "https" if arguments.certificate else "http"
    sys.stderr.write(f"{scheme}://127.0.0.1:{front.server_port} is ready\n")
    front.serve_forever()


if __name__ == "__main__":
    main()
