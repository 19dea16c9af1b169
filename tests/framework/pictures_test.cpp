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
