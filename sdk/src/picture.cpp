#include "weft/picture.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/tensor.h>

#include "weft/config_checks.h"
#include "weft/request_keys.h"

namespace weft {
namespace {

Tensor unit_pixels(const Tensor& bytes) {
  return bytes.to(at::kFloat).div_(255).unsqueeze(0).permute({0, 3, 1, 2});
}

Tensor read_colour(const Settings& config, const std::string& key, std::vector<double> fallback) {
  const std::vector<double> colour = config.get(key, std::move(fallback));
  if (colour.size() != 3) {
    throw config.error(key, concat("expected 3 numbers, found ", colour.size()));
  }
  return at::tensor(colour).to(at::kFloat).view({3, 1, 1});
}

Filter read_filter(const Settings& config) {
  const auto code = config.get<int64_t>("resample", 3);
  if (code != 1 && code != 3) {
    throw config.error("resample", concat("expected 1 (Lanczos) or 3 (bicubic), found ", code));
  }
  return code == 1 ? Filter::lanczos : Filter::bicubic;
}

}  // namespace

Tensor to_pixels(const Tensor& bytes) { return unit_pixels(bytes).mul_(2).sub_(1); }

Tensor Picture::pixels(const Extent& size) const {
  return to_pixels(resize(bytes(), size.height, size.width));
}

Tensor Picture::mask(const Extent& size) const {
  const Tensor weights = at::tensor({19595, 38470, 7471});  // BT.601's, over 2^16
  const Tensor grey = (resize(bytes(), size.height, size.width) * weights).sum(2);
  return grey.ge(255 << 15).to(at::kFloat).view({1, 1, size.height, size.width});
}

FrameSource Clip::pixels(const Extent& size) const {
  return FrameSource::of(bytes(size)).then(to_pixels);
}

double Clip::frame_rate_or(double fallback) const {
  const double rate = extent().frame_rate;
  return rate >= kFrameRates.min && rate <= kFrameRates.max ? rate : fallback;
}

// The defaults are CLIP's.
PixelNormalizer::PixelNormalizer(const Settings& processor)
    : filter_(read_filter(processor)),
      mean_(read_colour(processor, "image_mean", {0.48145466, 0.4578275, 0.40821073})),
      deviation_(read_colour(processor, "image_std", {0.26862954, 0.26130258, 0.27577711})) {
  for (const char* key : {"do_resize", "do_rescale", "do_normalize"}) {
    require_default(processor, key, true);
  }
}

Tensor PixelNormalizer::operator()(const Tensor& bytes, const Extent& size) const {
  return unit_pixels(resize(bytes, size.height, size.width, filter_)).sub_(mean_).div_(deviation_);
}

}  // namespace weft
