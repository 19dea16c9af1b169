#include "clip_processor.h"

#include "weft/config_checks.h"

namespace weft::wan {

ClipProcessor::ClipProcessor(const Settings& config, int64_t side)
    : normalize_(config), side_(side), shorter_side_(0) {
  Settings result = config.table("size");
  if (!result.find<int64_t>("height")) {
    shorter_side_ = result.integer("shortest_edge", 224, {side, 16 * side});
    require_default(config, "do_center_crop", true);
    result = config.table("crop_size");
  }
  require_fit(result, "height", 224, side);
  require_fit(result, "width", 224, side);
}

Tensor ClipProcessor::operator()(const Picture& picture) const {
  const Extent own = picture.extent();
  const int64_t shorter = std::min(own.width, own.height);
  const Extent size = shorter_side_ > 0 ? Extent{own.width * shorter_side_ / shorter,
                                                 own.height * shorter_side_ / shorter}
                                        : Extent{side_, side_};
  return normalize_(picture.bytes(), size)
      .narrow(2, (size.height - side_) / 2, side_)
      .narrow(3, (size.width - side_) / 2, side_);
}

}  // namespace weft::wan
