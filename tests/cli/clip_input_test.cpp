#include <gmock/gmock.h>

#include "tests/support/input_workspace.h"
#include "tests/support/tensors.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class ClipInput : public InputWorkspace {
 protected:
  ClipInput() { write_request("vace", "width = 48\nnum_frames = 9\noutput = 'out/a.mp4'"); }

  /// Encodes the first of the oracle's frames, which are 80 by 48.
  void encode(const std::string& name, Arguments options, int frames = 9) const {
    options.insert(options.begin(), {"ffmpeg", "-loglevel", "error", "-framerate", "12", "-i",
                                     path("inputs/frame-%d.png"), "-frames:v", concat(frames)});
    options.push_back(path(name));
    tool(options);
  }

  /// As a list of pictures, whose names hold their numbers.
  static std::string frames_argument(const std::string& stem) {
    json names;
    for (int frame = 0; frame < 9; ++frame) {
      names.push_back(concat(stem, frame, ".png"));
    }
    return "--set=request.video=" + names.dump();
  }

  /// Expects the result of the frames that ffmpeg itself takes from the clip.
  void expect_as_its_frames(const std::string& clip) const {
    SCOPED_TRACE(clip);
    tool({"ffmpeg", "-loglevel", "error", "-y", "-i", path(clip), "-vsync", "passthrough",
          "-pix_fmt", "rgb24", "-start_number", "0", path("taken-%d.png")});
    run_to("from_clip", {"--set=request.video=" + clip});
    run_to("from_pictures", {frames_argument("taken-")});
    expect_same_pixels("from_clip", "from_pictures");
  }
};

TEST_F(ClipInput, ALosslessClipIsItsPicturesWhateverItIsCalled) {
  encode("clip.mkv", {"-c:v", "ffv1"});
  fs::rename(path("clip.mkv"), path("-i http: 100%d"));
  run_to("from_clip", {"--set=request.video=-i http: 100%d"});
  run_to("from_pictures", {frames_argument("inputs/frame-")});
  expect_same_pixels("from_clip", "from_pictures");
}

TEST_F(ClipInput, UsualFormatsGiveEachStoredFrameOnce) {
  encode("clip.mp4", {"-pix_fmt", "yuv420p"});
  encode("deep.webm", {"-pix_fmt", "yuv420p10le"});
  encode("clip.gif", {});
  encode("moving.png", {"-f", "apng"});
  encode("uneven.mkv", {"-vf", "setpts=N*N", "-vsync", "passthrough"});
  for (const char* clip : {"clip.mp4", "deep.webm", "clip.gif", "moving.png", "uneven.mkv"}) {
    expect_as_its_frames(clip);
  }
}

TEST_F(ClipInput, TheResultFollowsTheShapeAndTheRateThatAPlayerShows) {
  encode("clip.mp4", {"-pix_fmt", "yuv420p"});
  encode("wide.mp4", {"-vf", "setsar=2"});
  tool({"ffmpeg", "-loglevel", "error", "-i", path("clip.mp4"), "-c", "copy", "-metadata:s:v",
        "rotate=90", path("turned.mp4")});
  EXPECT_EQ(result_with({"--set=request.video=wide.mp4"})["height"], 16);
  EXPECT_EQ(result_with({"--set=request.video=turned.mp4"})["height"], 80);
  EXPECT_EQ(result_with({"--set=request.video=clip.mp4"})["height"], 32);
  EXPECT_THAT(read_file(path("result.safetensors")), HasSubstr(R"(frame_rate\":12.0)"));
}

TEST_F(ClipInput, AClipOfAnotherLengthCausesAWarning) {
  encode("long.mp4", {}, 25);
  encode("short.mp4", {}, 5);
  EXPECT_THAT(result_with({"--set=request.video=long.mp4"})["warnings"].dump(),
              HasSubstr("only the first 9 frames"));
  EXPECT_THAT(result_with({"--set=request.video=short.mp4"})["warnings"].dump(),
              HasSubstr("only 5 of the 9"));
  expect_refusal({"--set=request.video=long.mp4", "--set=request.mask=short.mp4"},
                 {"request.mask", "found 5"});
}

TEST_F(ClipInput, WhatIsNoWholeClipIsRefusedByName) {
  encode("clip.mp4", {"-movflags", "+faststart"});
  const std::string whole = read_file(path("clip.mp4"));
  write("half.mp4", whole.substr(0, whole.size() / 2));
  write("empty.mp4", "");
  tool({"ffmpeg", "-loglevel", "error", "-f", "lavfi", "-i", "sine=duration=0.1",
        path("sound.wav")});
  for (const char* name :
       {"half.mp4", "empty.mp4", "sound.wav", "none.mp4", "job.toml", "inputs"}) {
    expect_refusal({concat("--set=request.video=", name)}, {"request.video", name});
  }
  expect_refusal({"--set=request.mask=clip.mp4"}, {"request.mask", "needs a video"});
}

TEST_F(ClipInput, LtxRefusesConditionsAndLatentsThatDoNotFit) {
  write_request("ltx095", "output = 'out/a.mp4'");
  const std::string latents = "--set=request.latents=inputs/latents.safetensors";
  const std::string second_pass = "--set=request.denoise_strength=0.5";
  expect_refusal({latents}, {"request.latents", "denoise_strength"});
  expect_refusal({latents, second_pass, "--set=request.width=64"},
                 {"request.latents", "found 96x64 with 17 frames"});
  expect_refusal({"--set=request.latents=inputs/exact.png", second_pass},
                 {"request.latents", "exact.png"});
  expect_refusal({"--set=request.image=inputs/exact.png", "--set=request.frame_index=161"},
                 {"frame_index", "0 to 160"});
  expect_refusal({"--set=request.conditions=[{ frame_index = 8 }]"}, {"conditions.image", "video"});
  expect_refusal({"--set=request.conditions=[{ image = 'inputs/exact.png', strenght = 1 }]"},
                 {"did you mean strength"});
}

TEST_F(ClipInput, UpsampledLatentsCanBePlannedSavedAndDecoded) {
  encode("clip.mp4", {}, 12);
  write("job.toml",
        concat("model.path = ", references() / "upsampler",
               "\nrequest = { video = 'clip.mp4', width = 64, decode_timestep = 0.3 }"));
  EXPECT_EQ(plan()["ranks"].size(), 1);
  const json request = result_with();
  EXPECT_EQ(json({request["width"], request["height"], request["num_frames"]}), json({128, 64, 9}));
  fs::remove(path("clip.mp4"));
  const Finished run =
      weft({"decode", "job.toml", "result.safetensors", "-o", "again.safetensors"});
  ASSERT_EQ(run.status, 0) << run.err;
  expect_same_pixels("again", "result");
}

}  // namespace

}  // namespace weft::test
