#include "picture_processor.h"

#include <cmath>

namespace weft::qwen_image {

PictureProcessor::PictureProcessor(const Settings& config)
    : normalize_(config),
      unit_(config.dimension("patch_size", 14) * config.dimension("merge_size", 2)),
      least_area_(
          config.dimension("min_pixels", config.table("size").dimension("shortest_edge", 3136))),
      most_area_(config.dimension("max_pixels",
                                  config.table("size").dimension("longest_edge", 1003520))) {}

Tensor PictureProcessor::operator()(const Tensor& bytes) const {
  const auto size_with = [&](double (*round)(double), int64_t area) {
    const double shrinking =
        std::sqrt(static_cast<double>(bytes.size(0) * bytes.size(1)) / static_cast<double>(area));
    const auto side = [&](int64_t pixels) {
      const double units =
          round(static_cast<double>(pixels) / shrinking / static_cast<double>(unit_));
      return unit_ * std::max<int64_t>(std::lrint(units), 1);
    };
    return Extent{side(bytes.size(1)), side(bytes.size(0))};
  };
  const Extent nearest = size_with(std::nearbyint, bytes.size(0) * bytes.size(1));
  const int64_t area = nearest.width * nearest.height;
  if (area > most_area_) {
    return normalize_(bytes, size_with(std::floor, most_area_));
  }
  return normalize_(bytes, area < least_area_ ? size_with(std::ceil, least_area_) : nearest);
}

}  // namespace weft::qwen_image
