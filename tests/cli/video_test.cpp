#include <ATen/ops/from_blob.h>
#include <ATen/ops/tensor.h>

#include "framework/media/result_file.h"
#include "framework/system/whole_file.h"
#include "tests/support/tensors.h"
#include "tests/support/twin_workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

class Video : public TwinWorkspace {
 protected:
  /// pixels: [frames, height, width, 3].
  void write_clip(const std::string& name, const Tensor& pixels, double rate) const {
    const Extent extent{pixels.size(2), pixels.size(1), pixels.size(0), rate};
    const auto fill = [&](const Descriptor& file) {
      const auto writer = start_result(file, format_of_file(name).value(), {extent, {}, "{}"});
      for (const Tensor& frame : pixels.unbind()) {
        writer->add(frame);
      }
      writer->finish();
    };
    write_whole_file(path(name), fill, IfExists::replace);
  }

  json probe(const std::string& name) const {
    return json::parse(tool({"ffprobe", "-of", "json", "-show_format", "-show_streams",
                             "-count_frames", "file:" + name}));
  }

  /// The bytes of every frame, as ffmpeg decodes them.
  Tensor play(const std::string& name, const std::string& pixel_format = "rgb24") const {
    std::string bytes = tool({"ffmpeg", "-nostdin", "-i", "file:" + name, "-vsync", "0", "-f",
                              "rawvideo", "-pix_fmt", pixel_format, "-"});
    return at::from_blob(bytes.data(), {std::ssize(bytes)}, at::kByte).to(at::kFloat);
  }

  /// Red, green, blue, white and black frames of 32 by 16.
  static Tensor primaries() {
    const Tensor colours = at::tensor({1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0}).to(at::kFloat);
    return colours.view({5, 1, 1, 3}).expand({5, 16, 32, 3});
  }

  /// Runs a request into `name`, and expects the clip that diffusers makes of the twin's first.
  void expect_diffusers_clip(const std::string& twin, const std::string& request,
                             const std::string& name, double rate) const {
    SCOPED_TRACE(name);
    write_job_for(twin, "[request]\nprompt = 'a red circle above a blue square'\n" + request);
    for (const std::string& output : {name, name + ".safetensors"}) {
      const Finished run = run_job({"-o", output, "--set", "model.dtype=float32"});
      ASSERT_EQ(run.out, output + "\n") << run.err;
    }
    const Tensor expected = read_tensor(references() / (twin + "-0.safetensors"), "pixels");
    const json file = probe(name);
    EXPECT_EQ(file["streams"][0]["nb_read_frames"], std::to_string(expected.size(0)));
    EXPECT_NEAR(std::stod(file["format"]["duration"].get<std::string>()),
                static_cast<double>(expected.size(0)) / rate, 0.011);
    // Brightness alone, because an mp4 halves the colour's resolution.
    const Tensor luma = at::tensor({0.2126F, 0.7152F, 0.0722F});
    EXPECT_LT(
        relative_error(play(name).view_as(expected).div(255).matmul(luma), expected.matmul(luma)),
        0.05);

    const Finished run = weft({"decode", "job.toml", name + ".safetensors", "-o", "again-" + name});
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(max_difference(play("again-" + name), play(name)), 0);
  }

  void expect_refusal(const Finished& run, const std::vector<std::string>& words) const {
    expect_failure(run, 2, words);
    EXPECT_THAT(run.err, testing::Not(HasSubstr("loaded")));
  }
};

TEST_F(Video, AnMp4IsWhatBrowsersPlay) {
  write_clip("a.mp4", primaries(), 12.5);
  const json stream = probe("a.mp4")["streams"][0];
  const std::map<std::string, std::string> expected = {
      {"codec_name", "h264"},   {"pix_fmt", "yuv420p"},       {"color_range", "tv"},
      {"color_space", "bt709"}, {"color_primaries", "bt709"}, {"color_transfer", "bt709"},
      {"r_frame_rate", "25/2"}, {"nb_read_frames", "5"}};
  for (const auto& [key, value] : expected) {
    EXPECT_EQ(stream.value(key, ""), value) << key;
  }
  const std::string bytes = read_file(path("a.mp4"));
  EXPECT_LT(bytes.find("moov"), bytes.find("mdat"));

  // Y, Cb and Cr of each colour by BT.709. BT.601 would make red 81, 90, 240.
  const Tensor codes =
      at::tensor({63, 102, 240, 173, 42, 26, 32, 240, 118, 235, 128, 128, 16, 128, 128});
  EXPECT_LE(max_difference(play("a.mp4", "yuv444p").view({5, 3, -1}).mean(2).flatten(), codes), 1);
}

TEST_F(Video, AGifKeepsItsColoursAndItsSpeedAndLoops) {
  const Tensor pixels = primaries().mul(0.6).repeat({16, 1, 1, 1});
  write_clip("a.gif", pixels, 16);  // 6.25 hundredths of a second, which no single delay can say
  EXPECT_NEAR(std::stod(probe("a.gif")["format"]["duration"].get<std::string>()), 5, 0.011);
  EXPECT_LE(max_difference(play("a.gif"), pixels.mul(255).flatten()), 1);
  EXPECT_THAT(read_file(path("a.gif")), HasSubstr(std::string("NETSCAPE2.0\3\1\0\0", 15)));
}

TEST_F(Video, WansClipPlaysAtItsRateFromARunAndFromItsLatents) {
  for (const char* name : {"a.mp4", "a.gif"}) {
    expect_diffusers_clip("wan21", "width = 80\nheight = 48\nnum_inference_steps = 4", name, 16);
  }
  EXPECT_EQ(probe("a.mp4")["streams"][0]["r_frame_rate"], "16/1");
}

TEST_F(Video, SoDoesLtxsWithItsDecodeNoise) {
  for (const char* name : {"a.mp4", "a.gif"}) {
    expect_diffusers_clip("ltx095",
                          "width = 96\nheight = 64\nnum_frames = 17\ndecode_timestep = 0.05\n"
                          "decode_noise_scale = 0.025",
                          name, 25);
  }
  EXPECT_EQ(probe("a.mp4")["streams"][0]["r_frame_rate"], "25/1");
}

TEST_F(Video, WhatAFormatCannotHoldIsKnownBeforehand) {
  const auto reason = [](FileFormat format, Extent extent) {
    return why_unfit(format, extent).value_or("");
  };
  EXPECT_THAT(reason(FileFormat::webp, {32, 32, 9, 16}), HasSubstr("9 frames"));
  EXPECT_THAT(reason(FileFormat::mp4, {33, 32, 9, 16}), HasSubstr("even"));
  EXPECT_THAT(reason(FileFormat::mp4, {32, 20'000, 9, 16}), HasSubstr("32x20000"));
  EXPECT_THAT(reason(FileFormat::gif, {32, 32, 9, 60}), HasSubstr("at most 50"));
  EXPECT_EQ(reason(FileFormat::png, {33, 32, 1, 16}), "");
}

TEST_F(Video, NamesAndPromptsStayText) {
  std::string prompt = "\"你好\" $(x) a=b; #c \\ %d\n[CHAPTER]";
  prompt.append(200'000, ' ');  // longer than an argument may be
  write_job("[request]\nprompt = " + json(prompt).dump());
  for (const std::string name : {"-i:%03d 'x'.mp4", "concat:%d.gif"}) {
    const Finished run =
        run_job({"--set", "request.output=" + name, "--set", "model.dtype=float32"});
    ASSERT_EQ(run.out, name + "\n") << run.err;
    const Tensor expected = read_tensor(references() / "dev-0.safetensors", "pixels");
    EXPECT_EQ(play(name).numel(), expected.numel());
  }
  const std::string settings = probe("-i:%03d 'x'.mp4")["format"]["tags"]["weft"];
  EXPECT_TRUE(json::parse(settings)["prompt"] == prompt);
}

TEST_F(Video, ClosedStandardStreamsDoNoHarm) {
  write_job();
  tool({"sh", "-c", R"("$0" run job.toml -o a.mp4 <&- >&- 2>&-)", program()});
  EXPECT_EQ(probe("a.mp4")["streams"][0]["nb_read_frames"], "1");
}

TEST_F(Video, AMissingEncoderOrFolderIsRefusedBeforeLoading) {
  write_job();
  expect_refusal(run_job({"-o", "job.toml/a.mp4"}), {"job.toml/a.mp4", "cannot be written"});
  expect_refusal(run_job({"-o", "/proc/a.mp4"}), {"/proc/a.mp4", "cannot be written"});
  expect_refusal(run_job({"-o", "out/" + std::string(256, 'x') + "/a.mp4"}), {"name too long"});

  shadow_program("ffmpeg", R"(for word; do
  shift
  [ "$word" = libx264 ] && word=absent264
  set -- "$@" "$word"
done
exec ffmpeg "$@")");
  expect_refusal(run_job({"-o", "out/a.mp4"}), {"out/a.mp4", "Unknown encoder"});
  EXPECT_EQ(run_job({"-o", "a.gif"}).status, 0);

  set_variable("PATH", path("nowhere"));
  for (const char* ranks : {"1", "2"}) {
    expect_refusal(run_job({"-o", "out/a.gif", "--ranks", ranks}), {"ffmpeg is not on PATH"});
  }
  EXPECT_EQ(run_job().status, 0);
  EXPECT_THAT(names_in("out"), ElementsAre("picture.png"));
}

}  // namespace
}  // namespace weft::test
