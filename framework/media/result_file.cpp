#include "framework/media/result_file.h"

#include <ATen/ops/empty.h>

#include <cmath>

#include "framework/media/latents_file.h"
#include "framework/media/picture_formats.h"
#include "framework/media/video_encoder.h"
#include "framework/weights/safetensors.h"

namespace weft {

Tensor to_bytes(const Tensor& pixels) {
  // A plain loop: LibTorch's would start a second team of threads, on the cores of the first.
  const Tensor values = pixels.contiguous();
  Tensor bytes = at::empty(values.sizes(), at::kByte);
  std::ranges::transform(std::span(values.const_data_ptr<float>(), values.numel()),
                         bytes.data_ptr<uint8_t>(),
                         [](float value) { return static_cast<uint8_t>(std::rint(value * 255)); });
  return bytes;
}

namespace {

class PictureWriter : public ResultWriter {
 public:
  PictureWriter(const Descriptor& file, FileFormat format, std::string settings)
      : file_(&file), format_(format), settings_(std::move(settings)) {}

  void add(const Tensor& pixels) override {
    const Tensor bytes = to_bytes(pixels);
    const RgbPicture picture{.pixels = bytes.const_data_ptr<uint8_t>(),
                             .width = static_cast<int>(bytes.size(1)),
                             .height = static_cast<int>(bytes.size(0))};
    if (format_ == FileFormat::png) {
      file_->write(encode_png(picture, settings_));
    } else {
      file_->write(format_ == FileFormat::jpeg ? encode_jpeg(picture) : encode_webp(picture));
    }
  }

 private:
  const Descriptor* file_;
  FileFormat format_;
  std::string settings_;
};

class VideoWriter : public ResultWriter {
 public:
  VideoWriter(const Descriptor& file, FileFormat format, const ResultHeader& header)
      : encoder_(file, format, header.extent, header.settings) {}

  void add(const Tensor& pixels) override { encoder_.add(bytes_of(to_bytes(pixels))); }
  void finish() override { encoder_.finish(); }

 private:
  VideoEncoder encoder_;
};

class TensorWriter : public ResultWriter {
 public:
  TensorWriter(const Descriptor& file, const ResultHeader& header) : file_(&file) {
    file.write(encode_latents(header.latents, header.settings, header.noise_state, header.extent));
  }

  void add(const Tensor& pixels) override { file_->write(bytes_of(pixels)); }

 private:
  const Descriptor* file_;
};

}  // namespace

std::unique_ptr<ResultWriter> start_result(const Descriptor& file, FileFormat format,
                                           const ResultHeader& header) {
  if (format == FileFormat::safetensors) {
    return std::make_unique<TensorWriter>(file, header);
  }
  if (is_video(format)) {
    return std::make_unique<VideoWriter>(file, format, header);
  }
  return std::make_unique<PictureWriter>(file, format, header.settings);
}

}  // namespace weft
