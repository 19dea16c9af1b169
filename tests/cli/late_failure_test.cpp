#include <sys/resource.h>

#include <csignal>

#include "tests/support/tensors.h"
#include "tests/support/workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Runs that fail after their last step, on one rank and on two.
class LateFailure : public Workspace, public testing::WithParamInterface<int> {
 protected:
  LateFailure() { write_job(); }

  pid_t start_job(const std::string& output) const {
    return start({"run", "job.toml", "-o", output, "--ranks", std::to_string(GetParam()), "--set",
                  "model.dtype=float32"});
  }

  /// An ffmpeg that passes the trial before loading, and then runs this script.
  void break_ffmpeg_later(const std::string& script) {
    shadow_program("ffmpeg", "[ -e tried ] || { touch tried; exec ffmpeg \"$@\"; }\n" + script);
  }

  pid_t start_long_decode() const {
    write_job(
        "[request]\nwidth = 768\nheight = 768\nnum_inference_steps = 1\n[vae]\ntiled = true\n"
        "tile_size = [256, 256]\ntile_stride = [8, 8]");
    const pid_t process = start_job("out/a.safetensors");
    EXPECT_TRUE(eventually([&] { return read_file(path("stderr")).contains("tile 1/"); }));
    return process;
  }

  void expect_diffusers_picture(const std::string& file) const {
    EXPECT_LT(max_difference(read_tensor(path(file), "pixels"),
                             read_tensor(references() / "dev-0.safetensors", "pixels")),
              1e-4);
  }
};

TEST_P(LateFailure, AFullDiskLeavesLatentsAndACommandThatDecodesThem) {
  write("out/it's.latents.safetensors", "precious");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{20'000, usual.rlim_max};  // room for the latents, but not for the pixels
  setrlimit(RLIMIT_FSIZE, &small);
  const pid_t process = start_job("out/it's.safetensors");
  setrlimit(RLIMIT_FSIZE, &usual);
  const Finished run = wait_for(process);
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("out/it's.safetensors: cannot be written: File too large"));
  EXPECT_THAT(names_in("out"),
              ElementsAre("it's.latents-1.safetensors", "it's.latents.safetensors"));
  EXPECT_EQ(read_file(path("out/it's.latents.safetensors")), "precious");

  const size_t command = run.err.find("weft decode ");
  ASSERT_EQ(command, run.err.rfind("weft decode "));
  EXPECT_EQ(tool({"sh", "-c", "\"$0\"" + run.err.substr(command + 4), program()}),
            "out/it's.safetensors\n");
  expect_diffusers_picture("out/it's.safetensors");
}

TEST_P(LateFailure, AnEncoderThatDiesIsQuoted) {
  write_job("[request]\nwidth = 512\nheight = 512");  // more than a socket's buffer
  break_ffmpeg_later("echo 'the encoder is tired' >&2; exit 7");
  const Finished run = wait_for(start_job("out/a.mp4"));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("ffmpeg ended with status 7: the encoder is tired"));
  EXPECT_THAT(run.err, HasSubstr("saved in out/a.latents.safetensors"));
  EXPECT_THAT(names_in("out"), ElementsAre("a.latents.safetensors"));
}

TEST_P(LateFailure, WhenTheFolderIsGoneTheLatentsGoToTheWorkingDirectory) {
  break_ffmpeg_later("rm -r out; touch out; exec ffmpeg \"$@\"");
  const Finished run = wait_for(start_job("out/a.gif"));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("saved in a.latents.safetensors"));
  ASSERT_EQ(weft({"decode", "job.toml", "a.latents.safetensors", "-o", "b.safetensors"}).status, 0);
  expect_diffusers_picture("b.safetensors");
}

TEST_P(LateFailure, CtrlCWhileDecodingKeepsTheLatents) {
  const pid_t process = start_long_decode();
  kill(process, SIGINT);
  const Finished run = wait_for(process);
  EXPECT_EQ(run.status, 130);
  EXPECT_THAT(run.err, HasSubstr("weft decode job.toml out/a.latents.safetensors"));
  EXPECT_THAT(names_in("out"), ElementsAre("a.latents.safetensors"));
}

TEST_P(LateFailure, SoDoesBeingKilled) {
  set_variable("TMPDIR", path(""));  // a killed supervisor cannot remove its folder
  const pid_t process = start_long_decode();
  kill(process, SIGKILL);
  wait_for(process);
  EXPECT_EQ(read_tensor(path("out/a.latents.safetensors"), "latents").size(1), 48 * 48);
  EXPECT_FALSE(fs::exists(path("out/a.safetensors")));
}

INSTANTIATE_TEST_SUITE_P(Ranks, LateFailure, testing::Values(1, 2));

}  // namespace
}  // namespace weft::test
