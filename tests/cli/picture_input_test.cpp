#include <gmock/gmock.h>

#include "tests/support/input_workspace.h"
#include "tests/support/tensors.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class PictureInput : public InputWorkspace {
 protected:
  PictureInput() { write("photos/a fox.jpg", read_file(path("inputs/large.jpg"))); }  // 173 by 131

  static constexpr const char* kFox = "image = 'photos/a fox.jpg'\noutput = 'out/fox.png'\n";

  std::pair<int64_t, int64_t> size_with(const Arguments& more) const {
    const json request = result_with(more);
    return {request["width"], request["height"]};
  }
};

TEST_F(PictureInput, ASideThatIsLeftOutFollowsThePicturesShape) {
  write_request("dev", concat(kFox, "strength = 0.5\nmax_sequence_length = 8"));
  EXPECT_THAT(size_with({}), testing::Pair(1184, 896));  // the area of 1024 by 1024
  EXPECT_THAT(size_with({"--set=request.width=128"}), testing::Pair(128, 96));
  EXPECT_THAT(size_with({"--set=request.height=48"}), testing::Pair(64, 48));
}

TEST_F(PictureInput, APictureIsTurnedUprightBeforeTheSizeIsChosen) {
  // An EXIF segment whose only entry is orientation 6, a quarter turn.
  const std::string exif(
      "\xff\xe1\0\x22"
      "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0",
      36);
  write("photos/a fox.jpg", read_file(path("inputs/large.jpg")).insert(2, exif));
  write_request("ltx095", concat(kFox, "num_frames = 1"));
  EXPECT_THAT(size_with({}), testing::Pair(512, 704));
}

TEST_F(PictureInput, KontextTakesOnlyTheShapeFromWidthAndHeight) {
  write_request("kontext", concat(kFox, "_auto_resize = false\nmax_area = 10000"));
  EXPECT_THAT(size_with({}), testing::Pair(112, 80));
  const json request = result_with({"--set=request.width=32", "--set=request.height=128"});
  EXPECT_EQ(request["height"], 192);
  EXPECT_THAT(request["warnings"].dump(), HasSubstr("32x128 became 48x192"));
}

TEST_F(PictureInput, OneJobMayMixRequestsWithAndWithoutAPicture) {
  write_job(
      "[[request]]\noutput = 'plain.safetensors'\n[[request]]\nimage = 'photos/a fox.jpg'\noutput "
      "= 'fox.safetensors'");
  ASSERT_EQ(run_job().status, 0);
  EXPECT_THAT(read_file(path("plain.safetensors")), HasSubstr("FluxPipeline"));
  EXPECT_THAT(read_file(path("fox.safetensors")),
              testing::AllOf(HasSubstr("FluxImg2ImgPipeline"), HasSubstr("a fox.jpg"),
                             testing::Not(HasSubstr("photos"))));
}

TEST_F(PictureInput, SavedLatentsDecodeWithoutTheirInputs) {
  const std::string fox = concat(kFox, "width = 64\n");
  const std::string noisy = "decode_timestep = 0.3\n";
  for (const auto& [twin, keys] :
       {std::pair("qwen", fox),
        {"wan_i2v", fox + "num_frames = 5"},
        {"kontext", fox + "_auto_resize = false\nmax_area = 7000"},
        {"vace",
         "width = 32\nnum_frames = 5\nvideo = 'photos/a fox.jpg'\nreference_images = ['photos/a "
         "fox.jpg']"},
        {"ltx095", noisy + "width = 64\nnum_frames = 9\nconditions = [{ image = 'photos/a "
                           "fox.jpg', frame_index = 8 }]"}}) {
    SCOPED_TRACE(twin);
    write("photos/a fox.jpg", read_file(path("inputs/large.jpg")));
    write_request(twin, keys);
    run_to("made");
    EXPECT_THAT(read_file(path("made.safetensors")), testing::Not(HasSubstr("photos")));
    fs::remove_all(path("photos"));
    const Finished run =
        weft({"decode", "job.toml", "made.safetensors", "-o", "again.safetensors", "--overwrite"});
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.err, testing::Not(HasSubstr("warning")));
    expect_same_pixels("again", "made");
  }
}

TEST_F(PictureInput, ThePlanCountsTheTrafficOfEncoding) {
  for (const char* twin : {"wan21_i2v", "ti2v", "ltx095"}) {
    write_request(twin, "image = 'inputs/large.jpg'\nwidth = 96\nnum_frames = 9");
    const Arguments mesh = on({{"ring", 2}, {"modules", {"text_encoder", "vae"}}});
    EXPECT_EQ(plan(mesh)["ranks"][1]["sent_bytes"],
              expect_as_one_rank(mesh)["ranks"][1]["sent_bytes"])
        << twin;
  }
}

TEST_F(PictureInput, EveryTaskCanBePlannedAndRunsInBfloat16) {
  for (const std::string twin :
       {"dev_redraw", "union", "hint", "fill", "kontext", "qwen_control", "edit_plus", "wan_flf",
        "ti2v_picture", "vace", "ltx090_picture", "ltx095_picture", "upsampler", "ltx_tiles"}) {
    SCOPED_TRACE(twin);
    write("job.toml", concat("model.path = ", references() / twin, "\nmodel.dtype = 'bfloat16'\n",
                             read_file(references() / (twin + "-requests.toml"))));
    const Arguments mesh = on({{"ring", 2}, {"modules", {"text_encoder", "controlnet", "vae"}}});
    const json planned = plan(mesh)["ranks"][1];
    EXPECT_EQ(planned["weight_bytes"], run_to("half", mesh)["ranks"][1]["weight_bytes"]);
  }
}

TEST_F(PictureInput, APromptThatSpellsThePicturesTokenStaysText) {
  write_request("edit_plus",
                concat(kFox, "width = 32\nnum_inference_steps = 1\nprompt = '<|image_pad|>'"));
  EXPECT_EQ(result_with()["width"], 32);
}

TEST_F(PictureInput, BadFilesAndValuesAreRefusedByName) {
  write("half.jpg", read_file(path("inputs/large.jpg")).substr(0, 4000));
  write_request("dev", kFox);
  expect_refusal({"--set=request.image=half.jpg"}, {"request.image", "half.jpg"});
  expect_refusal({"--set=request.image=none.png"}, {"request.image", "none.png"});
  expect_refusal({"--set=request.mask_image=half.jpg"}, {"request.mask_image", "half.jpg"});
  expect_refusal({"--set=request.strength=0"}, {"request.strength", "more than 0"});
  write_request("wan_i2v", "");
  expect_refusal({}, {"request.image: missing"});
  write_request("wan_i2v", concat(kFox, "last_image = 'photos/a fox.jpg'\nnum_frames = 1"));
  expect_refusal({}, {"last_image", "one frame"});
  write_request("wan_flf", kFox);
  expect_refusal({}, {"request.last_image: missing"});
  write_request("edit", "image = ['inputs/exact.png', 'inputs/exact.png']");
  expect_refusal({}, {"request.image", "Edit-Plus"});
}

TEST_F(PictureInput, AnInputThatThePipelineCannotUseIsAnError) {
  for (const auto& [twin, key] : {std::pair("dev", "last_image"),
                                  {"wan21", "image"},
                                  {"ti2v", "last_image"},
                                  {"wan21_i2v", "last_image"},
                                  {"kontext", "mask_image"},
                                  {"ltx095", "mask"}}) {
    write_request(twin, kFox);
    expect_refusal({concat("--set=request.", key, "=inputs/exact.png")},
                   {concat("request.", key), "cannot use this input"});
  }
  write_request("dev", kFox);
  expect_refusal({"--set=model.pipeline=FluxPipeline"}, {"request.image: FluxPipeline cannot use"});
}

}  // namespace

}  // namespace weft::test
