#include "framework/weights/safetensors.h"
#include "tests/support/input_workspace.h"
#include "tests/support/tensors.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

class Cache : public InputWorkspace {
 protected:
  static constexpr const char* kAlways =
      "method = 'dbcache'\nfirst_blocks = 1\nwarmup_steps = 1\nthreshold = 1000\n";

  void write_cached(const std::string& twin, const std::string& table,
                    const std::string& keys = "") const {
    write_request(twin,
                  concat("width = 64\nheight = 48\nnum_inference_steps = 6\noutput = 'out/a.png'\n",
                         keys, "\n[cache]\n", table));
  }
  json skips_with(const Arguments& more = {}) const {
    return result_with(more)["skipped_steps"]["transformer/positive"];
  }
  double difference(const std::string& name, const std::string& other) const {
    return max_difference(read_tensor(path(name + ".safetensors"), "pixels"),
                          read_tensor(path(other + ".safetensors"), "pixels"));
  }
};

TEST_F(Cache, LimitsHoldExactly) {
  write_cached("dev", kAlways);
  EXPECT_EQ(skips_with(), json({1, 2, 3, 4, 5}));
  EXPECT_EQ(skips_with({"--set=cache.max_consecutive_skips=1"}), json({1, 3, 5}));
  EXPECT_EQ(skips_with({"--set=cache.max_skips=2", "--set=cache.warmup_steps=3"}), json({3, 4}));
  EXPECT_EQ(skips_with({"--set=cache.max_consecutive_skips=0"}), json::array());
}

TEST_F(Cache, TheSummaryAndTheFileSayWhatWasSkipped) {
  write_cached("dev", "method = 'DBCache'\nfirst_blocks = 0\nmask = [1, 0, 1, 0, 0, 0]");
  EXPECT_THAT(run_job({"-o", "a.safetensors"}).err,
              HasSubstr("transformer/positive skipped 4 of 6 steps: 1, 3-5"));
  ASSERT_EQ(weft({"decode", "job.toml", "a.safetensors", "-o", "b.safetensors"}).status, 0);
  EXPECT_EQ(difference("a", "b"), 0);
  for (const char* file : {"a.safetensors", "b.safetensors"}) {
    EXPECT_EQ(json::parse(SafetensorsFile(path(file)).metadata().at("weft"))["cache"]["mask"],
              json({1, 0, 1, 0, 0, 0}));
  }
}

TEST_F(Cache, AnExpertsFirstStepIsComputed) {
  write_cached("wan22", "method = 'dbcache'\nfirst_blocks = 0\nmask = [0, 0, 0, 0, 0, 0]",
               "num_frames = 1");
  const json skipped = result_with()["skipped_steps"];
  const json& early = skipped["transformer/negative"];
  EXPECT_EQ(early.front(), 1);
  EXPECT_EQ(skipped["transformer_2/positive"].front(), early.back().get<int>() + 2);
}

TEST_F(Cache, RequestsShareNoState) {
  write_cached("dev", concat(kAlways, "taylor_order = 1\nmax_consecutive_skips = 1"));
  run_to("fresh");
  const std::string a = "{ width = 64, height = 48, num_inference_steps = 6, output = ";
  const Finished run =
      run_job({concat("--set=request=[", a,
                      "'a.safetensors' }, { width = 32, height = 32, num_inference_steps = 1 }, ",
                      a, "'again.safetensors' }, ", a, "'own.png', cache.max_skips = 1 }, ", a,
                      "'off.png', cache.method = 'none' }]"),
               "--report", "report.json"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(difference("a", "fresh"), 0);
  EXPECT_EQ(difference("again", "fresh"), 0);
  const json requests = read_json(path("report.json"))["requests"];
  EXPECT_EQ(requests[2]["skipped_steps"]["transformer/positive"], json({1, 3, 5}));
  EXPECT_EQ(requests[3]["skipped_steps"]["transformer/positive"], json({1}));
  EXPECT_EQ(requests[4]["skipped_steps"], json::object());
  EXPECT_EQ(requests[4]["warnings"], json::array());
}

TEST_F(Cache, AControlNetStillSteers) {
  write_cached("canny", kAlways, "control_image = 'inputs/exact.png'");
  const std::string net = controlnet_of("canny");
  run_to("uncached", {net, "--set=cache.method=none"});
  run_to("never", {net, "--set=cache.threshold=0"});
  EXPECT_EQ(difference("never", "uncached"), 0);
  EXPECT_EQ(skips_with({net}).size(), 5);
  run_to("other", {net, "--set=request.control_image=inputs/large.jpg"});
  EXPECT_GT(difference("other", "result"), 0.01);
}

// Each block that runs sends its heads, so the traffic counts them.
TEST_F(Cache, ASkippedStepRunsOnlyTheControlBlocksThatItUses) {
  write_cached("canny", "method = 'dbcache'", "control_image = 'inputs/exact.png'");
  const auto sent = [&](int first_blocks, const char* mask, double scale) {
    const Arguments more = {controlnet_of("canny"),
                            "--set=parallel.ulysses=2",
                            "--set=parallel.modules=['controlnet']",
                            concat("--set=cache.first_blocks=", first_blocks),
                            concat("--set=cache.mask=", mask),
                            concat("--set=request.controlnet_conditioning_scale=", scale)};
    const int64_t bytes = run_to("result", more)["ranks"][1]["sent_bytes"];
    EXPECT_EQ(plan(more)["ranks"][1]["sent_bytes"], bytes);
    return bytes;
  };
  const auto of_control = [&](int first_blocks, const char* mask) {
    return sent(first_blocks, mask, 1) - sent(first_blocks, mask, 0);
  };
  const int64_t block = of_control(0, "[1, 1, 1, 1, 1, 1]") / 12;  // it has two
  EXPECT_GT(block, 0);
  EXPECT_EQ(of_control(0, "[1, 0, 0, 1, 0, 0]"), 4 * block);
  EXPECT_EQ(of_control(1, "[1, 0, 0, 1, 0, 0]"), 8 * block);
}

TEST_F(Cache, BranchesThatDecideApartCanShareTheirWeights) {
  write_cached("cached_flux", "method = 'dbcache'\nfirst_blocks = 1\nwarmup_steps = 1",
               "negative_prompt = 'a black square'\ntrue_cfg_scale = 3\nmax_sequence_length = 7");
  const auto skips = [&](double threshold, const char* branch) {
    return run_to("one", {concat("--set=cache.threshold=",
                                 threshold)})["requests"][0]["skipped_steps"][branch];
  };
  // Bisects for a threshold between the two branches' least changes.
  double threshold = 1;
  for (double stride = 0.5;; stride /= 2) {
    ASSERT_GT(stride, 1e-5);
    const bool positive = !skips(threshold, "transformer/positive").empty();
    if (positive ==
        read_json(path("one.json"))["requests"][0]["skipped_steps"]["transformer/negative"]
            .empty()) {
      break;
    }
    threshold += positive ? -stride : stride;
  }
  const json many = expect_as_one_rank({concat("--set=cache.threshold=", threshold),
                                        "--set=parallel.cfg=2", "--set=parallel.fsdp=true"});
  EXPECT_EQ(many["requests"][0]["skipped_steps"],
            read_json(path("one.json"))["requests"][0]["skipped_steps"]);
}

TEST_F(Cache, ARankMayOwnNoTokens) {
  write_cached("dev", kAlways);
  const Arguments tiny = {"--set=request.width=16", "--set=request.height=16"};
  run_to("one", tiny);
  const json many = expect_as_one_rank({tiny[0], tiny[1], "--set=parallel.ulysses=3"});
  EXPECT_EQ(many["requests"][0]["skipped_steps"]["transformer/positive"].size(), 5);
}

TEST_F(Cache, AMaskNeverWaitsForTheHost) {
  write_cached("dev",
               "method = 'dbcache'\nfirst_blocks = 1\ntaylor_order = 1\nmask = [1, 0, 1, 0, 0, 1]");
  const auto waits = [&](const std::string& setting) {
    const std::string err = run_job({"--plugin-dir", test_plugin_folder("strict_device"),
                                     "--set=model.device=strict", setting})
                                .err;
    const std::string label = "strict device: ";
    return std::stoi(err.substr(err.find(label) + label.size()));
  };
  const int uncached = waits("--set=cache.method=none");
  EXPECT_EQ(waits("--set=cache.method=dbcache"), uncached);
  EXPECT_EQ(waits("--set=cache={ method = 'dbcache', first_blocks = 1, warmup_steps = 2 }"),
            uncached + 4);
}

TEST_F(Cache, APluginBringsAMethod) {
  write_cached("dev", "method = 'dbcache'\nfirst_blocks = 1\nmask = [1, 0, 0, 1, 0, 0]");
  run_to("masked");
  EXPECT_EQ(
      skips_with({"--plugin-dir", test_plugin_folder("foreign_cache"), "--set=parallel.ring=2",
                  "--set=request.cache={ method = 'periodic', period = 3 }"}),
      json({1, 2, 4, 5}));
  expect_same_pixels("result", "masked");
}

TEST_F(Cache, IdleKeysGetWarnings) {
  write_cached("dev", "threshold = 0.2");
  EXPECT_THAT(result_with()["warnings"],
              ElementsAre("cache.threshold has no effect: cache.method is none"));
  write_cached("dev",
               "method = 'dbcache'\nfirst_blocks = 1\nthreshold = 0.2\nmask = [1, 0, 0, 1, 0, 0]");
  EXPECT_THAT(result_with()["warnings"],
              ElementsAre("cache.threshold has no effect: cache.mask fixes the schedule"));
  EXPECT_THAT(result_with({"--set=request.cache.mask=[]"})["warnings"].dump(),
              HasSubstr("skips nothing"));
}

TEST_F(Cache, BadTablesAreRefusedBeforeLoading) {
  write_cached("dev", "method = 'dbcache'\nfirst_blocks = 1");
  expect_refusal({"--set=cache.method=teacache"}, {"cache.method", "none, dbcache"});
  expect_refusal({"--set=cache.treshold=0.1"}, {"cache.treshold", "did you mean threshold"});
  expect_refusal({"--set=cache={ metod = 'dbcache' }"}, {"did you mean method"});
  expect_refusal({"--set=request.cache.threshold=-1"}, {"request.cache.threshold", "0 or more"});
  expect_refusal({"--set=cache={ method = 'dbcache' }"},
                 {"cache.first_blocks", "8 first", "transformer has 5"});
  expect_refusal({"--set=cache.last_blocks=5"}, {"cache.last_blocks", "transformer has 5"});
  expect_refusal({"--set=cache.first_blocks=0"}, {"cache.first_blocks", "mask"});
  expect_refusal({"--set=cache.mask=[1, 0]"}, {"cache.mask", "6 steps, found 2"});
  expect_refusal({"--set=cache.mask=[1, 2]"}, {"cache.mask", "found 2"});
  expect_refusal({"--set=request.cache=3"}, {"cache", "expected a table"});
}

}  // namespace
}  // namespace weft::test
