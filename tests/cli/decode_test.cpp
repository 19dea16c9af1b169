#include <sstream>

#include "tests/support/tensor_bytes.h"
#include "tests/support/tensors.h"
#include "tests/support/twin_workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

class Decode : public TwinWorkspace {
 protected:
  /// `weft decode job.toml`, with more arguments.
  Finished decode(Arguments more) const {
    more.insert(more.begin(), {"decode", "job.toml"});
    return weft(more);
  }

  void save_latents(const std::string& dtype = "float32") const {
    const Finished run = run_job({"-o", "saved.safetensors", "--set", "model.dtype=" + dtype});
    ASSERT_EQ(run.status, 0) << run.err;
  }
};

TEST_F(Decode, NeedsNoRequestNoRanksAndNoWeightsButTheAutoencoders) {
  copy_twin("dev");
  write_job();
  save_latents();
  for (const fs::path& file : fs::recursive_directory_iterator(path("model"))) {
    if (file.extension() == ".safetensors" && file.parent_path().filename() != "vae") {
      write(file, "");
    }
  }
  write("job.toml", "model = { path = 'model', device = 'cpu' }\nparallel.tensor = 2");
  const Finished run = decode({"saved.safetensors", "-o", "a.safetensors", "--report", "r.json"});
  ASSERT_EQ(run.out, "a.safetensors\n") << run.err;
  EXPECT_THAT(run.err, testing::Not(HasSubstr("warning")));
  EXPECT_EQ(read_json(path("r.json"))["plan"]["ranks"], 1);
  EXPECT_LT(max_difference(read_tensor(path("a.safetensors"), "pixels"),
                           read_tensor(references() / "dev-0.safetensors", "pixels")),
            1e-4);
}

TEST_F(Decode, WritesTheVeryFileThatTheRunWrites) {
  write_job("[request]\nnum_images_per_prompt = 2\n[vae]\ntiled = true\ntile_size = [32, 48]");
  save_latents("bfloat16");
  ASSERT_EQ(decode({"saved-2.safetensors", "-o", "a.safetensors"}).out, "a.safetensors\n");
  EXPECT_TRUE(read_file(path("a.safetensors")) == read_file(path("saved-2.safetensors")));
  EXPECT_EQ(decode({"saved-2.safetensors", "-o", "a.safetensors"}).out, "a-1.safetensors\n");
}

TEST_F(Decode, TakesTheTilesThatItIsGiven) {
  write_job();
  save_latents();
  const Finished run = weft({"decode", "--model", references() / "dev", "saved.safetensors", "-o",
                             "a.safetensors", "--set", "vae={tiled=true,tile_size=[32,32]}",
                             "--set", "model.device=cpu", "--set", "scheduler.shift=2"});
  EXPECT_THAT(run.err, HasSubstr("scheduler.shift has no effect on decoding"));
  EXPECT_LT(max_difference(read_tensor(path("a.safetensors"), "pixels"),
                           read_tensor(references() / "tiled.safetensors", "32-24")),
            1e-4);
}

TEST_F(Decode, KeysThatSteerDenoisingChangeNeitherThePixelsNorTheRecord) {
  // The decode noise follows each step's noise, so more steps would give other pixels.
  write_job_for("ltx095", "decode_timestep = 0.05\nscheduler.stochastic_sampling = true");
  save_latents();
  const Finished run =
      decode({"saved.safetensors", "-o", "a.safetensors", "--set", "request.num_inference_steps=9",
              "--set", "request.prompt=other", "--set", "request.width=32"});
  EXPECT_THAT(run.err, HasSubstr("num_inference_steps has no effect on decoding"));
  EXPECT_THAT(run.err, HasSubstr("prompt has no effect on decoding"));
  EXPECT_THAT(run.err, testing::Not(HasSubstr("width")));
  EXPECT_TRUE(read_file(path("a.safetensors")) == read_file(path("saved.safetensors")));
}

TEST_F(Decode, TakesAnotherDecodeNoise) {
  write_oracle_job("ltx095");
  ASSERT_EQ(run_job({"--set", "request.decode_timestep=0", "--set", "request.decode_noise_scale=0"})
                .status,
            0);
  const Finished run =
      decode({"ltx095-0.safetensors", "-o", "a.safetensors", "--set",
              "request.decode_timestep=0.05", "--set", "request.decode_noise_scale=0.025"});
  EXPECT_THAT(run.err, testing::Not(HasSubstr("warning")));
  EXPECT_LT(max_difference(read_tensor(path("a.safetensors"), "pixels"),
                           read_tensor(references() / "ltx095-0.safetensors", "pixels")),
            1e-4);
}

TEST_F(Decode, ReadsAFileOfTheFirstRelease) {
  const fs::path root = fs::path(WEFT_DEMO_JOB).parent_path().parent_path();
  const fs::path old = root / "tests/cli/data/release-0.1.0.safetensors";
  const Finished run = weft({"decode", WEFT_DEMO_JOB, old, "-o", "a.safetensors"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_LT(max_difference(read_tensor(path("a.safetensors"), "pixels"),
                           read_tensor(references() / old.filename(), "pixels")),
            1e-4);
  EXPECT_EQ(SafetensorsFile(path("a.safetensors")).metadata().at("format_version"), "1");
}

TEST_F(Decode, AKeyThatIsSetAndCannotBearOnItGetsAWarning) {
  write_job();
  ASSERT_EQ(run_job({"-o", "saved.safetensors"}).status, 0);
  const Finished run =
      weft({"decode", "job.toml", "saved.safetensors", "-o", "a.png", "--set=cache.typo=1",
            "--set=model.offload=blocks", "--set=model.vae_dtype=float32"});
  EXPECT_THAT(run.err, testing::HasSubstr("cache.typo has no effect"));
  EXPECT_THAT(run.err, testing::HasSubstr("model.offload has no effect"));
  EXPECT_THAT(run.err, testing::Not(testing::HasSubstr("vae_dtype")));
}

TEST_F(Decode, WrongInputsAreNamed) {
  write_job();
  save_latents();
  const auto refused = [&](Arguments more, const std::vector<std::string>& words) {
    more.insert(more.end(), {"-o", "out/a.png"});
    const Finished run = decode(more);
    expect_failure(run, 2, words);
    EXPECT_THAT(run.err, testing::Not(HasSubstr("loaded")));
  };
  refused({}, {"file of latents"});
  refused({"absent.safetensors"}, {"absent.safetensors", "cannot be read"});
  refused({"job.toml"}, {"job.toml", "not a safetensors file"});
  refused({references() / "dev-0.safetensors"}, {"dev-0.safetensors", "not written by weft"});
  refused({"saved.safetensors", "--set", "request.sead=1"}, {"request.sead", "unknown key"});
  refused({"saved.safetensors", "--set", "request.num_frames=5"}, {"num_frames", "unknown key"});
  refused({"saved.safetensors", "--set", "request={width=48,height=80}"}, {"made for 80"});

  const std::string bytes = read_file(path("saved.safetensors"));
  write("bad.safetensors", bytes.substr(0, bytes.size() / 2));
  refused({"bad.safetensors"}, {"bad.safetensors", "truncated"});

  const Tensor latents = read_tensor(path("saved.safetensors"), "latents");
  const Metadata metadata = SafetensorsFile(path("saved.safetensors")).metadata();
  const auto refused_file = [&](const NamedTensors& tensors, Metadata changes,
                                std::vector<std::string> words) {
    changes.insert(metadata.begin(), metadata.end());
    write("bad.safetensors", encode_safetensors(tensors, changes));
    words.emplace_back("bad.safetensors");
    refused({"bad.safetensors"}, words);
  };
  refused_file({{"latents", latents}}, {{"format_version", "2"}}, {"expected 1, found 2"});
  refused_file({{"latents", latents}}, {{"weft", "["}}, {"not a JSON object"});
  refused_file({{"other", latents}}, {}, {"latents is missing"});
  refused_file({{"latents", latents.slice(1, 1)}}, {}, {"[1, 15, 64]", "found [1, 14, 64]"});
  refused_file({{"latents", latents.div(0)}}, {}, {"NaN"});
  nlohmann::json settings = nlohmann::json::parse(metadata.at("weft"));
  settings["pipeline"] = "OtherPipeline";
  refused_file({{"latents", latents}}, {{"weft", settings.dump()}},
               {"FluxPipeline", "found OtherPipeline"});
}

class DecodeTwin : public Decode, public testing::WithParamInterface<std::string> {};

TEST_P(DecodeTwin, WritesEachOfTheRunsFilesAgain) {
  write_oracle_job(GetParam());
  const Finished run = run_job();
  ASSERT_EQ(run.status, 0) << run.err;
  std::istringstream outputs(run.out);
  for (std::string output; std::getline(outputs, output);) {
    const Finished again = decode({output, "-o", "again/" + output});
    ASSERT_EQ(again.status, 0) << again.err;
    EXPECT_TRUE(read_file(path("again/" + output)) == read_file(path(output))) << output;
  }
  const std::string first = GetParam() + "-0.safetensors";
  EXPECT_LT(max_difference(read_tensor(path("again/" + first), "pixels"),
                           read_tensor(references() / first, "pixels")),
            1e-4);
}

INSTANTIATE_TEST_SUITE_P(Families, DecodeTwin,
                         testing::Values("qwen", "wan21", "wan22", "ti2v", "ltx095", "ltx097",
                                         "ltx_noisy", "ltx095_tiled"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace weft::test
