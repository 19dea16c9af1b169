#include "framework/media/picture_reader.h"

#include <ATen/ops/from_blob.h>

#include <array>

#include "framework/media/backdrop.h"
#include "framework/media/orientation.h"
#include "framework/media/stored_picture.h"
#include "framework/system/mapped_file.h"
#include "framework/system/text.h"
#include "weft/error.h"

namespace weft {
namespace {

using namespace std::string_view_literals;

constexpr size_t kLargestPictureFile = 1 << 30;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view name;

  bool matches(std::string_view file) const {
    return file.size() >= offset && file.substr(offset).starts_with(bytes);
  }
};

constexpr Signature kPng{0, "\x89PNG", "PNG"};
constexpr Signature kJpeg{0, "\xff\xd8\xff", "JPEG"};
constexpr Signature kWebp{8, "WEBP", "WebP"};
constexpr auto kOtherFormats = std::to_array<Signature>({
    {0, "GIF8", "GIF"},
    {4, "ftyphei", "HEIC"},
    {4, "ftypmif1", "HEIC or AVIF"},
    {4, "ftypavi", "AVIF"},
    {0, "II*\0"sv, "TIFF"},
    {0, "MM\0*"sv, "TIFF"},
    {0, "BM", "BMP"},
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the picture with `git lfs pull`"},
});

std::string describe_other(std::string_view file) {
  for (const Signature& format : kOtherFormats) {
    if (format.matches(file)) {
      return concat("looks like ", format.name);
    }
  }
  return file.empty() ? "is empty" : "is none of them";
}

StoredPicture decode(std::string_view file) {
  if (file.size() > kLargestPictureFile) {
    throw InputError("expected a picture of at most 1 GiB, found ",
                     size_text(static_cast<double>(file.size())));
  }
  if (kPng.matches(file)) {
    return decode_png(file);
  }
  if (kJpeg.matches(file)) {
    return decode_jpeg(file);
  }
  if (kWebp.matches(file)) {
    return decode_webp(file);
  }
  throw InputError("expected a PNG, JPEG or WebP picture, but the file ", describe_other(file));
}

Tensor upright(StoredPicture picture) {
  const Orientation orientation = orientation_of(picture.exif, picture.xmp);
  const auto rgb = std::make_shared<std::vector<uint8_t>>(std::move(picture.rgb));
  Tensor pixels = at::from_blob(
      rgb->data(), {picture.height, picture.width, 3}, [rgb](void* /*data*/) {}, at::kByte);
  if (orientation.transpose) {
    pixels = pixels.transpose(0, 1);
  }
  if (orientation.flip_top_bottom) {
    pixels = pixels.flip(0);
  }
  if (orientation.flip_left_right) {
    pixels = pixels.flip(1);
  }
  return pixels.contiguous();
}

}  // namespace

Tensor read_picture(const std::filesystem::path& file) {
  const MappedFile mapped(file);
  try {
    StoredPicture picture = decode(mapped.bytes());
    add_backdrop_if_needed(picture);
    return upright(std::move(picture));
  } catch (const InputError& cause) {
    throw InputError(file.string(), ": ", cause.what());
  }
}

int64_t pixels_in(std::string_view file) {
  return kPng.matches(file)    ? pixels_in_png(file)
         : kJpeg.matches(file) ? pixels_in_jpeg(file)
         : kWebp.matches(file) ? pixels_in_webp(file)
                               : 0;
}

bool is_picture(const std::filesystem::path& file) {
  constexpr size_t kLargestMetadata = 64 << 20;
  const MappedFile mapped(file);
  const std::string_view bytes = mapped.bytes().substr(0, kLargestMetadata);  // before the frames
  const auto has = [&](std::string_view chunk) { return bytes.contains(chunk); };
  // The chunks that announce an animation, with their lengths.
  return kJpeg.matches(bytes) || (kPng.matches(bytes) && !has("\0\0\0\10acTL"sv)) ||
         (kWebp.matches(bytes) && !has("ANIM\6\0\0\0"sv));
}

}  // namespace weft
