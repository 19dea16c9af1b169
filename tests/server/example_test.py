"""The example program, built against an installation."""

import subprocess

from workspace import BUILD, PROMPT, SOURCE, Workspace


class Example(Workspace):
    def test_it_builds_and_makes_what_weft_run_makes_on_a_mesh(self):
        def run(*command):
            done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
            return done

        run("cmake", "--install", BUILD, "--prefix", "installed")
        prefix = (self.folder / "installed").rename(self.folder / "moved")
        source = SOURCE / "examples/embed"
        run("cmake", "-G", "Ninja", "-S", source, "-B", "built", f"-DCMAKE_PREFIX_PATH={prefix}")
        run("cmake", "--build", "built")

        self.write_job(tables="[parallel]\nulysses = 2")
        done = run("built/embed", self.job, "a green triangle", PROMPT)
        self.assertEqual(done.stdout.split(), ["request-1.png", "request-2.png"])
        self.assertIn("request-2: 3/3", done.stderr)
        fresh = self.run_fresh({"prompt": PROMPT, "seed": 7})
        self.assertEqual((self.folder / "request-2.png").read_bytes(), fresh)
