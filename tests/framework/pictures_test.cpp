#include "framework/engine/input_files.h"
#include "framework/media/picture_formats.h"
#include "framework/media/picture_reader.h"
#include "framework/weights/safetensors.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"
#include "weft/error.h"
#include "weft/files.h"
#include "weft/resize.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

fs::path sample(const std::string& name) { return references() / "picture-files" / name; }

void expect_as_diffusers_reads(const std::string& group) {
  ASSERT_FALSE(fs::is_empty(sample(group)));
  for (const fs::path& file : fs::directory_iterator(sample(group))) {
    SCOPED_TRACE(file);
    const Tensor pixels = read_picture(file);
    EXPECT_EQ(pixels.scalar_type(), at::kByte);
    EXPECT_TRUE(pixels.is_contiguous());
    EXPECT_EQ(max_difference(pixels, read_tensor(sample(group + ".safetensors"), file.filename())),
              0);
  }
}

void expect_refusal(const fs::path& file, const std::string& cause) {
  EXPECT_THAT([&] { read_picture(file); }, testing::ThrowsMessage<InputError>(
                                               AllOf(HasSubstr(file.string()), HasSubstr(cause))));
}

using ReadPicture = Workspace;

TEST_F(ReadPicture, EveryOrientationComesOutUpright) { expect_as_diffusers_reads("turned"); }

TEST_F(ReadPicture, EveryKindOfColourBecomesRgb) { expect_as_diffusers_reads("coloured"); }

TEST_F(ReadPicture, ALogoThatOnlyItsAlphaDrawsGetsABackdrop) {
  tool({WEFT_PYTHON, "-c", R"(
from PIL import Image, ImageDraw
for name, ink, ground, backdrop in (("dark", "black", "black", "white"), ("light", "white", "white", "black"), ("red", "red", "black", None)):
    logo = Image.new("RGBA", (64, 32), ground)
    ImageDraw.Draw(logo).rectangle((4, 4, 50, 28), fill=ink)
    alpha = Image.new("L", logo.size)
    ImageDraw.Draw(alpha).text((8, 8), "weft", fill=255, font_size=16)
    logo.putalpha(alpha)
    logo.save(name + ".png")
    logo.save(name + ".webp", lossless=True, exact=True)
    seen = Image.alpha_composite(Image.new("RGBA", logo.size, backdrop), logo) if backdrop else logo
    seen.convert("RGB").save(name + "-seen.png")
)"});
  for (const std::string name : {"dark", "light", "red"}) {
    for (const char* extension : {".png", ".webp"}) {
      EXPECT_EQ(max_difference(read_picture(path(name + extension)),
                               read_picture(path(name + "-seen.png"))),
                0)
          << name << extension;
    }
  }
}

TEST_F(ReadPicture, AFileThatIsSavedAgainIsReadAgain) {
  const auto save = [&](uint8_t grey) {
    const std::array<uint8_t, 3> pixel = {grey, grey, grey};
    write("a.png", encode_png({pixel.data(), 1, 1}, "{}"));
    fs::last_write_time(path("a.png"), {});  // as on a file system with a coarse clock
  };
  save(10);
  open_picture(path("a.png"))->bytes().zero_();
  EXPECT_EQ(open_picture(path("a.png"))->bytes().max().item<int>(), 10);
  save(20);
  EXPECT_EQ(open_picture(path("a.png"))->bytes().max().item<int>(), 20);
}

TEST_F(ReadPicture, AnAnimationGivesItsFirstFrame) { expect_as_diffusers_reads("animated"); }

TEST_F(ReadPicture, HarmlessFlawsAreAcceptedInSilence) {
  testing::internal::CaptureStderr();
  EXPECT_NO_THROW(expect_as_diffusers_reads("quirky"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(ReadPicture, AMissingFileAFolderAndAnEmptyFileAreRefused) {
  write("folder/empty.png", "");
  expect_refusal(path("missing.png"), "No such file");
  expect_refusal(path("folder"), "Is a directory");
  expect_refusal(path("folder/empty.png"), "is empty");
}

TEST_F(ReadPicture, AFileThatIsCutAnywhereIsRefused) {
  for (const char* name : {"turned/6.png", "turned/6.jpeg", "turned/6.webp",
                           "coloured/progressive.jpeg", "quirky/padded-header.jpeg"}) {
    const std::string whole = read_file(sample(name));
    for (size_t size = 12; size < whole.size(); size += 7) {
      SCOPED_TRACE(concat(name, " cut to ", size));
      write("cut", whole.substr(0, size));
      expect_refusal(path("cut"), "truncated");
    }
  }
}

TEST_F(ReadPicture, ACorruptFileIsRefused) {
  expect_refusal(sample("refused/corrupt.png"), "cannot decode the PNG");
  expect_refusal(sample("refused/corrupt.jpeg"), "cannot decode the JPEG");
  expect_refusal(sample("refused/corrupt.webp"), "cannot decode the WebP");
}

TEST_F(ReadPicture, AnotherFormatIsRefusedAsWhatItLooksLike) {
  write("phone.jpg", std::string("\0\0\0\30ftypheic", 12));
  write("pointer.png", "version https://git-lfs.github.com/spec/v1\n");
  write("page.png", "<html>");
  expect_refusal(path("phone.jpg"), "looks like HEIC");
  expect_refusal(path("pointer.png"), "Git LFS pointer");
  expect_refusal(path("page.png"), "expected a PNG, JPEG or WebP");
  expect_refusal(sample("refused/gif"), "looks like GIF");
  expect_refusal(sample("refused/tiff"), "looks like TIFF");
  expect_refusal(sample("refused/bmp"), "looks like BMP");
  expect_refusal(sample("refused/avif"), "looks like AVIF");
}

TEST_F(ReadPicture, TooManyPixelsAreRefusedFromTheHeader) {
  for (const char* name : {"large.png", "large.jpeg", "large.webp"}) {
    expect_refusal(sample("refused") / name, "at most 100000000 pixels, found 10001x10000");
  }
}

TEST(Resize, EqualsPillowToTheLastBit) {
  const SafetensorsFile cases(sample("resizes.safetensors"));
  ASSERT_TRUE(cases.entries().contains("before-0"));
  for (int index = 0; cases.entries().contains(concat("before-", index)); ++index) {
    const Tensor before = cases.read(concat("before-", index)).to(at::kByte);
    for (const auto& [name, filter] :
         {std::pair("lanczos-", Filter::lanczos), {"bicubic-", Filter::bicubic}}) {
      const Tensor after = cases.read(concat(name, index));
      EXPECT_EQ(max_difference(resize(before, after.size(0), after.size(1), filter), after), 0)
          << name << before.sizes() << " to " << after.sizes();
    }
  }
}

TEST(Resize, ACropResizesAsItsCopyDoes) {
  const Tensor crop = read_picture(sample("coloured/RGB.png")).narrow(1, 5, 20);
  EXPECT_TRUE(resize(crop, 16, 16).equal(resize(crop.contiguous(), 16, 16)));
}

}  // namespace
}  // namespace weft::test
