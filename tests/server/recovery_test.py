"""Cancelled and failed requests, dying ranks, replicas and shutting down."""

import base64
import json
import os
import shutil
import signal
import socket
import time
from pathlib import Path

import safetensors.numpy

from served import Client, eventually
from workspace import BUILD, GENERATIONS, LONG, PROMPT, REFERENCES, Workspace, toml_keys

UNLIMITED = "[serve]\nmax_steps = 1000\n"
CANCELLED = 'weft_requests_total{status="cancelled"}'


class Recovery(Workspace):
    def test_a_mesh_keeps_nothing_of_the_requests_between_two_that_are_alike(self):
        self.write_adapter("style.safetensors")
        self.write_job(
            "cached_flux",
            "max_sequence_length = 13",
            f"{UNLIMITED}adapters.style = 'style.safetensors'\n[parallel]\ncfg = 2\nulysses = 2\n"
            "[cache]\nmethod = 'dbcache'\nfirst_blocks = 1\nwarmup_steps = 2\nthreshold = 0.8226",
        )
        guided = {"negative_prompt": "a black square", "true_cfg_scale": 3.0, "seed": 7}
        a = {"prompt": PROMPT, "width": 80, "height": 48, "num_inference_steps": 16, **guided}
        other = a | {"width": 64, "height": 112, "num_inference_steps": 4}
        exact = {"output_format": "safetensors"}
        self.serve()
        ranks = self.server.ranks()

        first = self.make(**a, **exact)
        adapted = self.make(**other, **exact, lora={"name": "style", "scale": 0.5})
        cancelled = self.begin_long(**guided)
        self.server.ask("DELETE", "/v1/requests/long")
        self.assert_error(cancelled.result(), 409, "cancelled")
        self.assert_error(self.post(**a | {"true_cfg_scale": 1e300}), 500, "NaN")
        self.make(size="48x48", num_inference_steps=4)
        last = self.post(**a, **exact).json["data"][0]

        self.assertTrue(all(last["report"]["skipped_steps"].values()))
        fresh = self.run_fresh(a, "safetensors")
        self.assertEqual(first, fresh)
        self.assertEqual(base64.b64decode(last["b64_json"]), fresh)
        style = {"lora": {"path": "style.safetensors", "scale": 0.5}}
        self.assertEqual(adapted, self.run_fresh(other | style, "safetensors"))
        plain = self.make(**other, **exact)
        self.assertNotEqual(
            *(safetensors.numpy.load(x)["pixels"].tobytes() for x in (plain, adapted))
        )
        self.assertEqual((len(ranks), self.server.ranks()), (4, ranks))
        self.assert_nothing_is_left()

    def test_a_client_that_leaves_cancels_its_request_and_one_in_the_queue_never_runs(self):
        self.write_job(tables=UNLIMITED)
        self.serve()
        client = Client(self.server.url)
        body = json.dumps(LONG | {"request_id": "left", "stream": True})
        client.connection.request("POST", GENERATIONS, body, {"Content-Type": "application/json"})
        with client.connection.getresponse() as events:
            steps = (json.loads(line[5:])["step"] for line in events if line.startswith(b"data:"))
            self.assertTrue(any(step > 1 for step in steps))
            queued = self.begin("queued")
            self.assertEqual(self.state_of("queued")["status"], "queued")
            self.assertEqual(self.server.ask("DELETE", "/v1/requests/queued").json["step"], 0)
            self.assert_error(queued.result(), 409, "cancelled")
        self.make()
        self.assertEqual(self.server.metrics()[CANCELLED], 2)
        self.assert_nothing_is_left()

    def test_a_cancelled_request_takes_no_more_than_the_step_that_it_is_in(self):
        self.write_job(tables=UNLIMITED + "[parallel]\nring = 2\nmodules = ['vae']")
        self.job.write_text(self.job.read_text().replace("[model]", "[model]\noffload = 'blocks'"))
        server = self.serve()
        self.begin_long()
        leader = server.ranks()[0]
        os.kill(leader, signal.SIGSTOP)
        server.ask("DELETE", "/v1/requests/long")
        time.sleep(0.3)  # for what it said before it was stopped
        before = server.metrics()["weft_steps_total"]
        os.kill(leader, signal.SIGCONT)
        next_file = self.make(seed=1, num_inference_steps=3)
        self.assertIn(server.metrics()["weft_steps_total"] - before, (3, 4))
        self.assertEqual(next_file, self.run_fresh({"prompt": PROMPT, "seed": 1}))
        self.assertEqual(server.ranks()[0], leader)

    def check_death_of_a_rank(self, tables, victim):
        self.write_job(tables=UNLIMITED + tables)
        server = self.serve()
        before = self.make(seed=1)
        running = self.begin_long()
        queued = self.begin("queued", seed=1)
        os.kill(server.ranks()[victim], signal.SIGKILL)
        self.assert_error(running.result(), 500, f"rank {victim} died while denoising")
        self.assertEqual(base64.b64decode(queued.result().json["data"][0]["b64_json"]), before)

        os.kill(server.ranks()[victim], signal.SIGKILL)  # while it is idle
        eventually(lambda: not server.is_healthy())
        self.assertEqual(self.make(seed=1), before)
        self.assertTrue(server.is_healthy())
        self.assertEqual(server.metrics()["weft_restarts_total"], 2)
        self.assert_nothing_is_left()

    def test_the_queue_goes_on_after_the_only_rank_dies(self):
        self.check_death_of_a_rank("", 0)

    def test_the_queue_goes_on_after_one_of_two_dies(self):
        self.check_death_of_a_rank("[parallel]\nulysses = 2", 1)

    def test_a_rank_that_fails_alone_does_not_leave_the_other_waiting(self):
        self.write_job(tables="[parallel]\nulysses = 2", device="faulty")
        self.variables["WEFT_PLUGIN_PATH"] = str(BUILD / "lib/weft/test-plugins/faulty_device")
        self.variables["WEFT_TEST_FAULTS"] = "1:denoising:allocate"
        server = self.serve()
        self.assert_error(self.post(), 500, "rank 1 failed", "out of memory")
        eventually(server.is_healthy)
        self.assertEqual(server.metrics()["weft_restarts_total"], 1)

    def test_after_an_allocation_fails_the_next_request_equals_a_fresh_run(self):
        cure = self.folder / "cure"
        self.variables["WEFT_PLUGIN_PATH"] = str(BUILD / "lib/weft/test-plugins/faulty_device")
        self.variables["WEFT_TEST_CURE"] = str(cure)
        for ranks, fault in ((1, "0:denoising"), (1, "0:decoding"), (2, "1:denoising")):
            with self.subTest(ranks=ranks, fault=fault):
                cure.unlink(missing_ok=True)
                self.write_job(tables=f"[parallel]\nulysses = {ranks}", device="faulty")
                self.variables["WEFT_TEST_FAULTS"] = f"{fault}:allocate"
                server = self.serve()
                self.assert_error(self.post(seed=1), 500, "out of memory")
                cure.touch()
                self.assertEqual(self.make(seed=1), self.run_fresh({"prompt": PROMPT, "seed": 1}))
                server.stop()

    def test_idle_ranks_have_not_stalled_but_one_that_hangs_has(self):
        self.write_job(tables="[parallel]\ntimeout = 3", device="faulty")
        self.variables["WEFT_PLUGIN_PATH"] = str(BUILD / "lib/weft/test-plugins/faulty_device")
        self.variables["WEFT_TEST_FAULTS"] = "0:decoding:hang"
        server = self.serve()
        time.sleep(3.5)
        self.assertEqual(server.metrics()["weft_restarts_total"], 0)
        self.assert_error(self.post(), 500, "rank 0 stalled while decoding")

    def test_a_model_that_can_no_longer_be_loaded_ends_the_server(self):
        shutil.copytree(REFERENCES / "dev", self.folder / "model")
        self.write_job(self.folder / "model")
        server = self.serve()
        shutil.rmtree(self.folder / "model/vae")
        os.kill(server.ranks()[0], signal.SIGKILL)
        eventually(lambda: not server.is_healthy())
        self.assert_error(self.post(), 500, "vae")
        self.assertEqual(server.process.wait(60), 2)

    def test_sigterm_drains_the_queue_and_takes_no_more(self):
        self.write_job("wan21", "num_inference_steps = 2\nwidth = 32\nheight = 32\nnum_frames = 5")
        server = self.start()
        self.assertEqual(server.ask("GET", "/health").json["ready"], False)
        eventually(server.is_healthy)
        (rank,) = server.ranks().values()
        os.kill(rank, signal.SIGSTOP)  # so that the queue stands still
        pictures = [self.begin(f"picture-{number}") for number in range(3)]
        video = server.ask("POST", "/v1/videos", {"prompt": PROMPT}).json["id"]
        for process in (server.process.pid, rank):  # as a service manager does it
            os.kill(process, signal.SIGTERM)
        eventually(lambda: not server.is_healthy())
        self.assert_error(self.post(), 503, "shutting down")
        os.kill(rank, signal.SIGCONT)

        self.assertEqual([each.result().status for each in pictures], [200] * 3)
        eventually(lambda: self.state_of(video)["status"] == "completed")
        self.assertIn(b"ftyp", server.ask("GET", f"/v1/videos/{video}/content").body[:12])
        self.assertEqual(server.process.wait(60), 0)
        self.assertFalse(Path(f"/proc/{rank}").exists())
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_ctrl_c_does_not_wait_for_requests_or_connections(self):
        self.write_job(tables=UNLIMITED)
        server = self.serve()
        running = self.begin_long()
        with socket.create_connection(("127.0.0.1", int(server.url.split(":")[-1]))):
            server.process.send_signal(signal.SIGINT)
            self.assertEqual(server.process.wait(20), 130)
        self.assert_error(running.result(), 409, "cancelled")
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])


class Replicas(Workspace):
    def test_they_share_the_queue_and_one_outlives_the_other(self):
        self.write_job(tables=UNLIMITED + "[parallel]\nreplicas = 2\nthreads = 1")
        server = self.serve()
        eventually(lambda: server.metrics()["weft_replicas_ready"] == 2)
        ranks = server.ranks()
        first, second = self.begin_long("first"), self.begin_long("second")
        os.kill(ranks[1], signal.SIGKILL)
        eventually(lambda: first.done() or second.done())
        lost, kept = (first, "second") if first.done() else (second, "first")
        self.assert_error(lost.result(), 500, "died")
        self.assertEqual(self.state_of(kept)["status"], "in_progress")
        self.assertEqual(server.ranks()[0], ranks[0])
        self.assertTrue(server.is_healthy())
        server.ask("DELETE", f"/v1/requests/{kept}")

        files = list(self.background.map(lambda seed: self.make(seed=seed % 8), range(64)))
        self.assertEqual(files, files[:8] * 8)
        self.assertEqual(len(set(files)), 8)
        self.assertEqual(files[3], self.run_fresh({"prompt": PROMPT, "seed": 3}))
        self.assert_nothing_is_left(replicas=2)

    def write_batch(self, parallel):
        slow = {"width": 256, "height": 256, "num_inference_steps": 12}
        requests = (
            toml_keys({"prompt": PROMPT, "seed": seed, "output": f"{seed}.png", **slow})
            for seed in range(8)
        )
        self.write_job(tables=parallel + "".join(f"\n[[request]]\n{each}" for each in requests))

    def check_batch(self, printed, ranks):
        names = [f"{seed}.png" for seed in range(8)]
        self.assertCountEqual(printed.split(), names)
        report = json.loads((self.folder / "report.json").read_text())
        self.assertEqual([entry["output"] for entry in report["requests"]], names)
        self.assertEqual({entry["replica"] for entry in report["requests"]}, {0, 1})
        self.assertEqual((report["replicas"], len(report["ranks"])), (2, ranks))
        shared = [(self.folder / name).read_bytes() for name in names]
        alone = self.weft("run", self.job, "--overwrite", "--set", "parallel.replicas=1")
        self.assertEqual(alone.stdout.split(), names)
        self.assertEqual(shared, [(self.folder / name).read_bytes() for name in names])

    def test_weft_run_shares_its_requests_among_meshes(self):
        self.write_batch("[parallel]\nreplicas = 2\nulysses = 2\nthreads = 1")
        run = self.weft("run", self.job, "--report", "report.json")
        self.assertEqual(run.returncode, 0, run.stderr)
        self.check_batch(run.stdout, ranks=4)

    def test_so_it_does_under_a_launcher(self):
        self.write_batch("[parallel]\nreplicas = 2\nthreads = 1")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = str(probe.getsockname()[1])
        launch = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}

        def rank(number):
            own = {"RANK": str(number), "LOCAL_RANK": str(number), "LOCAL_WORLD_SIZE": "2"}
            return self.weft("run", self.job, "--report", "report.json", **launch, **own)

        runs = list(self.background.map(rank, range(2)))
        self.assertEqual([run.returncode for run in runs], [0, 0], runs)
        self.check_batch("".join(run.stdout for run in runs), ranks=2)


class Overlap(Workspace):
    def test_a_video_is_encoded_while_the_next_is_denoised(self):
        """The encoder of the first does not begin until the second has taken a step."""
        script = self.folder / "shadows/ffmpeg"
        script.parent.mkdir()
        script.write_text(
            '#!/bin/sh\ncase "$*" in *48x32*)\nuntil [ -e "$TMPDIR/../go" ]; do sleep 0.05; done\n'
            f'esac\nexec {shutil.which("ffmpeg")} "$@"\n'
        )
        script.chmod(0o700)
        self.variables["PATH"] = f"{script.parent}:{os.environ['PATH']}"
        self.write_job("wan21", "num_inference_steps = 2\nheight = 32\nnum_frames = 5")
        self.serve()
        first, second = (
            self.server.ask("POST", "/v1/videos", {"prompt": PROMPT, "width": width}).json["id"]
            for width in (48, 32)
        )
        eventually(lambda: self.state_of(second)["step"] == 2)
        self.assertEqual(self.state_of(first)["status"], "in_progress")
        (self.folder / "go").touch()
        eventually(lambda: {self.state_of(x)["status"] for x in (first, second)} == {"completed"})
