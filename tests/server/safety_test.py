"""Who may use the server, what a request may name, and how much it may ask for."""

import io
import socket
import subprocess

from PIL import Image

from served import eventually
from workspace import GENERATIONS, PROMPT, REFERENCES, SMALL, SOURCE, Workspace, data_url

PICTURE = REFERENCES / "inputs/exact.png"
FORM = {"Content-Type": "multipart/form-data; boundary=b"}


def form(*fields):
    parts = (
        f'--b\r\nContent-Disposition: form-data; name="{name}"'.encode()
        + (b'; filename="../a"' if isinstance(value, bytes) else b"")
        + b"\r\n\r\n"
        + (value if isinstance(value, bytes) else value.encode(errors="surrogateescape"))
        + b"\r\n"
        for name, value in fields
    )
    return b"".join(parts) + b"--b--\r\n"


class Safety(Workspace):
    def raw(self, content):
        """The status line of the answer to these bytes."""
        with socket.create_connection(("127.0.0.1", int(self.server.url.split(":")[-1]))) as line:
            line.sendall(content)
            return line.makefile("rb").readline().decode()

    def test_what_is_wrong_at_the_start_is_refused_before_any_rank_starts(self):
        self.write_job()
        (self.folder / "empty").write_text("\n")
        with socket.create_server(("127.0.0.1", 0)) as taken:
            for flags, words in [
                (["--host=0.0.0.0"], "needs an API key"),
                (["--host=::"], "needs an API key"),
                (["--api-key-file=empty"], "expected the API key"),
                ([f"--port={taken.getsockname()[1]}"], "already in use"),
                (["--port=65536"], "--port"),
                (["--port=0", "--set=serve.max_pixel=4"], "did you mean max_pixels"),
                (["--port=0", "--set=defaults.widht=4"], "did you mean width"),
                (["--port=0", "--set=serve.adapters.gone=./gone"], "serve.adapters.gone"),
            ]:
                run = self.weft("serve", self.job, *flags)
                self.assertEqual((run.returncode, run.stdout), (2, ""), run.stderr)
                self.assertIn(words, run.stderr)

    def test_other_sites_cannot_drive_it(self):
        self.write_job()
        server = self.serve()
        port = server.url.split(":")[-1]
        request = {"prompt": PROMPT}
        for headers in [
            {"Origin": "https://other.example"},
            {"Origin": "null"},
            {"Origin": "http://127.0.0.1:1"},
            {"Sec-Fetch-Site": "cross-site"},
            {"Sec-Fetch-Site": "same-site"},
            {"Host": f"rebound.example:{port}", "Origin": f"http://rebound.example:{port}"},
            {"Host": "127.0.0.1.rebound.example"},
        ]:
            self.assert_error(server.ask("POST", GENERATIONS, request, headers), 403)
            self.assert_error(server.ask("GET", "/v1/requests", None, headers), 403)
        plain = server.ask("POST", GENERATIONS, request, {"Content-Type": "text/plain"})
        self.assert_error(plain, 400, "Content-Type")
        self.assertEqual(server.metrics()['weft_requests_total{status="completed"}'], 0)

        own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
        answer = server.ask("POST", GENERATIONS, request, own)
        self.assertEqual(answer.status, 200)
        self.assertNotIn("Access-Control-Allow-Origin", answer.headers)
        link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
        policy = server.ask("GET", "/", None, link).headers["Content-Security-Policy"]
        self.assertIn("frame-ancestors 'none'", policy)

    def test_a_key_guards_all_but_the_page_and_health(self):
        self.write_job()
        (self.folder / "key").write_text("open sesame\n")
        server = self.serve("--api-key-file", self.folder / "key")
        for method, path in [("POST", GENERATIONS), ("GET", "/metrics"), ("GET", "/v1/requests")]:
            for key in ("", "Bearer ", "Bearer open", "Bearer open sesameopen sesame"):
                self.assert_error(server.ask(method, path, None, {"Authorization": key}), 401)
        self.assertEqual(server.ask("GET", "/").status, 200)
        self.assert_error(server.ask("GET", f"/results/{'0' * 32}/0.png"), 404)
        named = {"Authorization": "Bearer open sesame", "Host": "pictures.example"}
        self.assertEqual(server.ask("POST", GENERATIONS, {"prompt": PROMPT}, named).status, 200)

    def test_no_key_reaches_a_path_or_an_address(self):
        self.write_adapter("style.safetensors")
        self.write_job("dev_redraw", tables="[serve.adapters]\nstyle = 'style.safetensors'")
        self.serve()
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/a.png"
        inputs = "image last_image mask_image control_image video mask reference_images latents"
        for place in (str(PICTURE), f"file://{PICTURE}", address):
            for key in inputs.split():
                for value in (place, [place], {"image_url": place}, {"path": place}):
                    self.assert_error(self.post(**{key: value}), 400, key, "expected an upload")
                for conditions in ({key: place}, [{key: place}]):
                    self.assert_error(self.post(conditions=conditions), 400, "expected an upload")
        adapter = str(self.folder / "style.safetensors")
        for lora in (adapter, "style.safetensors", "owner/name", [{"path": adapter}]):
            self.assert_error(self.post(lora=lora), 400, "they are style")
        self.assert_error(self.post(lora={"name": "style", "weight_name": "x"}), 400, "unknown key")
        self.assert_error(self.post(output=str(self.folder / "out.png")), 400, "output")
        self.assert_error(self.post(request_id="../a"), 400, "request_id")
        listener.setblocking(False)
        self.assertRaises(BlockingIOError, listener.accept)

        self.assert_error(self.post(image=data_url(b"words")), 400, "image: upload-1: expected a")
        self.assert_error(self.post(image="data:image/png;base64,???"), 400, "base64")
        hostile = '</script>\r\nSet-Cookie: a=b\x1b[2J$(touch pwned) "'
        file = self.make(prompt=hostile, image=data_url(PICTURE.read_bytes()), lora="style")
        self.assertNotIn(b"weft test", file)
        self.assertNotIn(str(REFERENCES).encode(), file)
        self.assertNotIn("weft test", self.server.ask("GET", "/v1/models").body.decode())
        self.assertNotIn("Cookie", self.server.log.read_text())
        self.assert_nothing_is_left()

    def test_an_uploaded_playlist_cannot_bring_in_a_clip_of_the_servers(self):
        self.write_job("vace", "width = 32\nheight = 32\nnum_frames = 5\nnum_inference_steps = 1")
        self.serve()
        clip = self.folder / "private.ts"
        encode = "ffmpeg -v error -f lavfi -i testsrc=s=32x32 -frames:v 5"
        subprocess.run([*encode.split(), clip], check=True)
        self.make(video=data_url(clip.read_bytes()), num_frames=5, output_format="safetensors")
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:1,\n"
        playlist += f"{clip}\n#EXT-X-ENDLIST\n"
        for text in (playlist, f"ffconcat version 1.0\nfile '{clip}'\n"):
            self.assert_error(self.post(video=data_url(text.encode())), 400, "as a clip")

    def test_a_clip_that_is_slow_to_check_holds_up_no_other_request(self):
        clip = (SOURCE / "configs/inputs/bounce.mp4").read_bytes()
        begun, released = self.folder / "begun", self.folder / "released"
        (self.folder / "ffmpeg").write_text(
            f"#!/bin/sh\nPATH='{self.variables['PATH']}'\n"
            f"case $* in *framecrc*) touch '{begun}'\n"
            f"  while [ -e '{begun}' ] && [ ! -e '{released}' ]; do sleep 0.05; done;; esac\n"
            'exec ffmpeg "$@"\n'
        )
        (self.folder / "ffmpeg").chmod(0o755)
        self.variables["PATH"] = f"{self.folder}:{self.variables['PATH']}"
        self.write_job("vace", "width = 32\nheight = 32\nnum_frames = 5\nnum_inference_steps = 1")
        server = self.serve()
        self.addCleanup(released.touch)

        def submit(**fields):
            fields["prompt"] = PROMPT
            return self.background.submit(server.ask, "POST", "/v1/videos", fields)

        slow = submit(video=data_url(clip))
        eventually(begun.exists)
        self.assertEqual(submit().result(60).status, 200)
        self.assertFalse(slow.done())
        released.touch()
        self.assertEqual(slow.result().status, 200)
        self.assert_error(submit(video=data_url(clip[:100])).result(), 400, "video: ", "as a clip")

    def test_a_request_past_a_limit_is_refused(self):
        limits = "max_queue = 2\nmax_body_mib = 1\nmax_pixels = 524288\nmax_steps = 1000\nmax_n = 3"
        self.write_job(tables=f"[serve]\ninputs = false\n{limits}")
        server = self.serve()
        self.assert_error(self.post(size="1024x528"), 400, "serve.max_pixels")
        self.assert_error(self.post(size="16000x16000"), 400, "serve.max_pixels")
        self.assert_error(self.post(n=4), 400, "n: ")
        self.assert_error(self.post(num_images_per_prompt=4), 400, "serve.max_n")
        self.assert_error(self.post(prompt="a" * 32_001), 400, "32000 bytes")
        self.assert_error(self.post(size="80x48", width=80), 400, "width")
        self.assert_error(self.post(image=data_url(PICTURE.read_bytes())), 400, "serve.inputs")
        self.assert_error(server.ask("POST", "/v1/videos", {"prompt": PROMPT}), 400, "pictures")
        for size in ("large", "80", "80x", "-80x48", "80x48x3", f"{2**64}x48", 80):
            self.assert_error(self.post(size=size), 400)

        large = b" " * (1 << 20) + b"{}"
        self.assert_error(server.ask("POST", GENERATIONS, large), 413, "1 MiB")
        self.assert_error(server.ask("POST", GENERATIONS, iter([large] * 8)), 413, "1 MiB")
        head = f"POST {GENERATIONS} HTTP/1.1\r\nHost: localhost\r\n".encode()
        self.assertIn("413", self.raw(head + b"Content-Length: 99999999999\r\n\r\n"))
        self.assertIn("431", self.raw(head + b"A: " + b"a" * 20_000 + b"\r\n\r\n"))
        self.assertIn("400", self.raw(b"\x16\x03\x01 not HTTP\r\n\r\n"))
        for body in (b"", b"[]", b'{"prompt": "\xff"}', b"[" * 100_000, b"[" + b"0," * 20_000):
            self.assert_error(server.ask("POST", GENERATIONS, body), 400)
        for body in (
            form(("prompt", "a"))[:-8],
            form(("prompt", "\udcff")),
            form(("prompt", "a"), ("prompt", "b")),
            form(("prompt", "a"), ("prompt[a]", "b")),
            form(("prompt", b"a file")),
            form(("a" + "[a]" * 100, "b")),
        ):
            self.assert_error(server.ask("POST", GENERATIONS, body, FORM), 400)
        sigmas = form(("prompt", "7"), ("sigmas[]", "1"), ("sigmas[]", "0.5"))
        answer = server.ask("POST", GENERATIONS, iter([sigmas[:9], sigmas[9:]]), FORM)
        self.assertEqual(answer.json["data"][0]["report"]["steps"], 2)

        self.begin_long()
        self.assert_error(self.post(request_id="long"), 409, "in use")
        queued = self.begin("queued")
        self.assert_error(full := self.post(), 429, "serve.max_queue")
        self.assertIn("Retry-After", full.headers)
        server.ask("DELETE", "/v1/requests/long")
        self.assertEqual(queued.result().status, 200)
        self.assertEqual(server.metrics()['weft_http_errors_total{code="429"}'], 1)

    def test_so_are_too_many_files_or_pixels_in_all(self):
        self.write_job()
        self.serve()
        Image.new("1", (10_000, 10_000)).save(large := io.BytesIO(), "png")
        self.assert_error(self.post(image=[data_url(large.getvalue())] * 7), 400, "pixels in all")
        self.assert_error(self.post(image=[data_url(b"a")] * 257), 400, "256 files")

    def test_so_is_one_that_would_not_fit_in_memory(self):
        self.write_job(tables="[serve]\nmax_pixels = 256000000\n[hardware]\nmemory_gib = 1")
        self.serve()
        self.assert_error(self.post(size="8192x8192"), 400, "memory")
        self.make(size="96x96")

    def test_a_result_that_was_not_fetched_is_kept_however_often_another_is(self):
        self.write_job(tables="[serve]\nmax_stored = 1")
        server = self.serve()
        pictures = self.post(response_format="url", n=2).json["data"]
        first, second = (each["url"].removeprefix(server.url) for each in pictures)
        for _ in range(3):
            self.assertEqual(server.ask("GET", first).status, 200)
        self.assert_error(self.post(response_format="url"), 429, "serve.max_stored")
        self.assertEqual(server.ask("GET", second).status, 200)
        eventually(lambda: self.post(response_format="url").status == 200)

    def test_stored_results_are_bounded_and_expire(self):
        small = "width = 32\nheight = 32\nnum_frames = 5\nnum_inference_steps = 1"
        self.write_job("wan21", small, "[serve]\nmax_stored = 2\nmax_frames = 9\nmax_steps = 4")
        server = self.serve()

        def submit(**fields):
            return server.ask("POST", "/v1/videos", {"prompt": PROMPT, **fields})

        self.assert_error(submit(num_frames=13), 400, "serve.max_frames")
        self.assert_error(submit(seconds="4"), 400, "serve.max_frames")
        self.assert_error(submit(num_inference_steps=5), 400, "serve.max_steps")
        first, second = submit().json["id"], submit().json["id"]
        eventually(lambda: self.state_of(second)["status"] == "completed")
        self.assert_error(submit(), 429, "serve.max_stored")
        self.assertEqual(server.ask("GET", f"/v1/videos/{second}/content").status, 200)
        eventually(lambda: submit().status == 200)  # in the place of the one that was fetched
        self.assert_error(server.ask("GET", f"/v1/videos/{second}"), 404)
        self.assertEqual(self.state_of(first)["status"], "completed")

        server.stop()
        self.write_job(defaults=SMALL, tables="[serve]\nkeep_seconds = 1")
        self.serve()
        address = self.post(response_format="url").json["data"][0]["url"]
        eventually(lambda: self.server.ask("HEAD", address[len(self.server.url) :]).status == 404)
        self.assert_nothing_is_left()
