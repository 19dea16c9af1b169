#include "framework/media/png_reader.h"

#include "weft/error.h"

namespace weft {

namespace {

void refuse_png(png_structp /*png*/, png_const_charp message) {
  throw InputError("cannot decode the PNG: ", message);
}

void ignore_warning(png_structp /*png*/, png_const_charp /*warning*/) {}

/// Compressed texts may be a thousand times their size, and libpng keeps them all.
void* allocate(png_structp png, size_t size) {
  constexpr size_t kMostMiB = 64;
  size_t& allocated = *static_cast<size_t*>(png_get_mem_ptr(png));
  allocated += size;
  if (allocated > kMostMiB << 20) {
    throw InputError("cannot decode the PNG: its metadata takes more than ", kMostMiB, " MiB");
  }
  return std::malloc(size);
}

void take_bytes(png_structp png, png_bytep destination, size_t size) {
  auto& unread = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (size > unread.size()) {
    png_error(png, "the file is truncated");
  }
  unread.remove_prefix(unread.copy(reinterpret_cast<char*>(destination), size));
}

}  // namespace

PngReader::PngReader(std::string_view file) : unread_(file) {
  handles_.png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, nullptr, refuse_png,
                                          ignore_warning, &allocated_, allocate, nullptr);
  handles_.info = png_create_info_struct(png());
  png_set_read_fn(png(), &unread_, take_bytes);
  png_set_user_limits(png(), PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // callers have their own
  png_read_info(png(), info());
}

void PngReader::read(uint8_t* pixels) const {
  png_set_expand(png());
  png_set_strip_16(png());
  png_set_gray_to_rgb(png());
  const int passes = png_set_interlace_handling(png());
  png_read_update_info(png(), info());
  for (int pass = 0; pass < passes; ++pass) {
    for (int64_t row = 0; row < height(); ++row) {
      png_read_row(png(), pixels + row * png_get_rowbytes(png(), info()), nullptr);
    }
  }
}

}  // namespace weft
