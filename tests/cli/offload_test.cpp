#include "framework/engine/engine.h"
#include "framework/job/job_document.h"
#include "kernels/cpu/free_memory.h"
#include "tests/support/input_workspace.h"
#include "tests/support/tensors.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

class Offloading : public InputWorkspace {
 protected:
  static constexpr const char* kPicture = "width = 48\nheight = 32\nmax_sequence_length = 7\n";
  static constexpr const char* kClip = "width = 32\nheight = 32\nnum_frames = 5\n";

  static Arguments with(const std::string& offload, Arguments more = {}) {
    more.push_back("--set=model.offload=" + offload);
    return more;
  }
  static std::string memory_of(double bytes) {
    return concat("--set=hardware.memory_gib=", bytes / 0x1p30);
  }

  /// Each mode holds less, as planned, and gives the very same pixels.
  void expect_no_change(const Arguments& more) const {
    SCOPED_TRACE(comma_list(more));
    const json whole = run_to("none", with("none", more))["ranks"][0]["weight_bytes"];
    json held;
    for (const char* offload : {"components", "blocks"}) {
      const json report = run_to("less", with(offload, more));
      EXPECT_EQ(report["offload"], offload);
      held = report["ranks"][0]["weight_bytes"];
      EXPECT_LT(held, whole) << offload;
      EXPECT_EQ(max_difference(read_tensor(path("less.safetensors"), "pixels"),
                               read_tensor(path("none.safetensors"), "pixels")),
                0);
    }
    EXPECT_EQ(plan(with("blocks", more))["ranks"][0]["weight_bytes"], held);
  }

  double planned_peak(const std::string& offload) const {
    return plan(with(offload))["ranks"][0]["peak_bytes"];
  }
};

TEST_F(Offloading, ChangesNoPixelOfAControlledPicture) {
  write_request("canny", concat(kPicture, "control_image = 'inputs/exact.png'"));
  expect_no_change({controlnet_of("canny"), "--set=model.quantize=int8"});
}

TEST_F(Offloading, ChangesNoPixelOnAMesh) {
  write_request("qwen", concat(kPicture, "negative_prompt = 'a square'"));
  expect_no_change(
      on({{"tensor", 2}, {"ulysses", 2}, {"overlap", 2}, {"modules", {"text_encoder"}}}));
}

TEST_F(Offloading, ChangesNoPixelOnAGpu) {
  write_request("ltx095", "width = 32\nheight = 32\nnum_frames = 1\n");
  set_variable("WEFT_PLUGIN_PATH",
               test_device() == "cpu" ? test_plugin_folder("strict_device") : "");
  expect_no_change({"--set=model.device=" + (test_device() == "cpu" ? "strict" : test_device())});
}

TEST_F(Offloading, ShardedWeightsStayInStepFromOneResultToTheNext) {
  write_request("canny", concat(kPicture, "control_image = 'inputs/exact.png'\n",
                                "num_images_per_prompt = 2"));
  run_to("one", {controlnet_of("canny")});
  Arguments more =
      with("components", on({{"ulysses", 2}, {"fsdp", true}, {"modules", {"controlnet"}}}));
  more.push_back(controlnet_of("canny"));
  run_to("many", more);
  expect_same_pixels("many-2", "one-2");
}

TEST_F(Offloading, ExpertsTakeTurns) {
  write_request("wan22", concat(kClip, "num_inference_steps = 4"));
  expect_no_change({});
}

TEST_F(Offloading, AutoTakesTheLeastThatFitsAndSaysSo) {
  // Eight blocks of true width, whose weights weft bench makes up.
  copy_twin("wide_ltx");
  json config = read_json(path("model/transformer/config.json"));
  config["num_layers"] = 8;
  fs::remove_all(path("model/transformer"));
  fs::create_directory(path("model/transformer"));
  write("model/transformer/config.json", config.dump());
  write("job.toml",
        "model = { path = 'model', device = 'cpu' }\nrequest = { prompt = 'a', width = 64, "
        "height = 64, num_frames = 1, num_inference_steps = 1, guidance_scale = 1 }");
  EXPECT_EQ(plan()["offload"], "none");
  const double between = (planned_peak("components") + planned_peak("blocks")) / 2;
  const Finished tight = weft({"bench", "job.toml", "--json", "--repeat=1", memory_of(between)});
  ASSERT_THAT(tight.err, HasSubstr("model.offload is \"blocks\""));
  EXPECT_LT(json::parse(tight.out)["ranks"][0]["peak_bytes"], between);
  expect_failure(weft(with("none", {"bench", "job.toml", memory_of(between)})), 2,
                 {"needs about", "model.offload = \"blocks\" would need"});

  write_request("wide_wan", kClip);
  EXPECT_EQ(plan({memory_of(planned_peak("none"))})["offload"], "components");
}

TEST_F(Offloading, AJobThatCannotFitIsRefusedWithWhatWouldHelp) {
  write_request("wide_wan", "width = 1600\nheight = 1600\nnum_frames = 5");
  expect_refusal({memory_of(4e9)}, {"needs about", "vae.tiled = true"});
  EXPECT_EQ(plan({memory_of(4e9), "--set=vae.tiled=true", "--set=request.num_frames=1"})["offload"],
            "none");
  expect_refusal(with("blocks", on({{"fsdp", true}})), {"model.offload", "parallel.fsdp"});
  expect_refusal(with("disk"), {"model.offload", "components"});
}

TEST_F(Offloading, NoRankStagesTheWholeFile) {
  write_request("dev", kPicture);
  const double program = run_to("small")["ranks"][0]["peak_bytes"];
  write_request("true-width", concat(kPicture, "num_inference_steps = 1"));
  const double file = plan()["ranks"][0]["weight_bytes"];
  for (const json& mesh :
       {json{{"tensor", 1}}, json{{"tensor", 2}}, json{{"tensor", 4}}, json{{"ulysses", 2}}}) {
    const json report = run_to("wide", on(mesh));
    for (const json& rank : report["ranks"]) {
      EXPECT_LT(rank["peak_bytes"].get<double>() - rank["weight_bytes"].get<double>() - program,
                file / 3)
          << mesh;
    }
  }
}

TEST_F(Offloading, MemoryLevelsOffOverTwentySizes) {
  const auto peak_after = [&](int rounds) {
    std::string job = concat("model.path = ", references() / "dev",
                             "\ndefaults = { prompt = 'a', num_inference_steps = 1, "
                             "max_sequence_length = 7, output = 'out/a.png' }\n");
    for (int index = 0; index < 20 * rounds; ++index) {
      job += concat("[[request]]\nwidth = ", 64 + 16 * (index % 20),
                    "\nheight = ", 64 + 16 * (index * 7 % 20), "\n");
    }
    write("job.toml", job);
    EXPECT_EQ(run_job({"--report", "report.json"}).status, 0);
    return read_json(path("report.json"))["ranks"][0]["peak_bytes"].get<double>();
  };
  EXPECT_LT(peak_after(2), 1.05 * peak_after(1));
}

/// Notes what is loaded.
class Loads : public Observer {
 public:
  void begin(const std::string& stage) override {
    if (stage.starts_with("loading ")) {
      names.push_back(stage.substr(stage.find(' ') + 1));
    }
  }

  std::vector<std::string> names;
};

TEST_F(Offloading, ABatchEncodesItsPromptsFirstAndARepeatedOneOnce) {
  write_request("dev", kPicture);
  JobDocument document = JobDocument::from_toml(path("job.toml"));
  const json request = document.tables()["request"][0];
  document.set("request", json{request, request, request});
  document.set("request.1.prompt", "a blue square");
  const Job job(document);
  Host& host = Host::instance();
  const Blueprint blueprint(job, host.registry, host.chosen, MissingWeights::refuse, Phases::all);
  const std::vector<Order> orders = take_orders(job, blueprint);
  Loads loads;
  const Engine engine(
      blueprint,
      {{.degrees = {}, .offload = Offload::components}, job.parallel, blueprint, host.registry},
      {host.chosen.device.get(), {host.chosen.ops.get(), host.device, {}, 1}, 1, 1}, loads);
  std::vector<Tensor> latents;
  for (size_t index = 0; index < orders.size(); ++index) {
    engine.encode_ahead(std::span(orders).subspan(index), loads);
    latents.push_back(engine.denoise(orders[index], loads).latents);
  }
  latents.push_back(engine.denoise(take_orders(job, blueprint)[1], loads).latents);

  std::ranges::sort(loads.names.begin(), loads.names.begin() + 2);
  EXPECT_THAT(loads.names, ElementsAre("text_encoder", "text_encoder_2", "transformer",
                                       "transformer", "transformer", "transformer"));
  EXPECT_GT(max_difference(latents[0], latents[1]), 0);
  EXPECT_EQ(max_difference(latents[0], latents[2]), 0);
  EXPECT_EQ(max_difference(latents[1], latents[3]), 0);
}

TEST_F(Offloading, FreeMemoryIsTheLeastThatTheMachineAndItsControlGroupsLeave) {
  const auto put = [&](const std::string& name, const std::string& text) {
    fs::create_directories(path(name).parent_path());
    write(name, text);
  };
  put("proc/meminfo", "MemTotal: 900 kB\nMemFree: 5 kB\nMemAvailable: 100 kB\n");
  put("proc/self/cgroup", "4:memory:/docker/abc\n3:cpu:/other\n0::/pod/box\n");
  put("sys/fs/cgroup/pod/box/memory.max", "max\n");
  EXPECT_EQ(cpu::free_memory(path("")), 102400);
  put("sys/fs/cgroup/pod/memory.max", "50000\n");
  put("sys/fs/cgroup/pod/memory.stat", "anon 7000\nfile 30000\nshmem 1000\nanon_thp 5\n");
  EXPECT_EQ(cpu::free_memory(path("")), 42000);
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "20000\n");
  put("sys/fs/cgroup/memory/memory.stat", "rss 1\ntotal_cache 9000\ntotal_rss 3000\n");
  EXPECT_EQ(cpu::free_memory(path("")), 17000);
}

}  // namespace
}  // namespace weft::test
