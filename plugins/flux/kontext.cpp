#include "kontext.h"

#include <cmath>

#include "picture_task.h"
#include "weft/request_keys.h"

namespace weft::flux {
namespace {

constexpr Bounds<int64_t> kArea{1, int64_t{1} << 26};
constexpr int64_t kMostUnresized = 16'000'000;

/// Of the sizes that the model was trained on, the one whose shape is nearest.
Extent trained_size_like(const Extent& shape) {
  // Each is a height for the width at the same distance from the other end.
  constexpr std::array<int64_t, 17> kSides = {672,  688,  720,  752,  800,  832,  880,  944, 1024,
                                              1104, 1184, 1248, 1328, 1392, 1456, 1504, 1568};
  std::vector<Extent> sizes;
  sizes.reserve(kSides.size());
  for (size_t i = 0; i < kSides.size(); ++i) {
    sizes.push_back({kSides[i], kSides[kSides.size() - 1 - i]});
  }
  return std::ranges::min(
      sizes, {}, [&](const Extent& size) { return std::abs(aspect_of(size) - aspect_of(shape)); });
}

/// `width` and `height` give only the shape. The area is `max_area`.
Extent read_size(const Model& model, const Settings& request, const Picture* picture,
                 Warnings& warnings) {
  const int64_t unit = model.pixels_per_token;
  const bool is_asked = request.set_by_user("width") || request.set_by_user("height");
  Extent shape = picture != nullptr ? picture->extent() : model.usual_size();
  if (picture != nullptr && is_asked) {
    shape = size_like(shape, request, shape, 1);
  }
  shape = {request.integer("width", shape.width, kArea),
           request.integer("height", shape.height, kArea)};

  const auto area = static_cast<double>(request.integer("max_area", int64_t{1} << 20, kArea));
  const double aspect = aspect_of(shape);
  const Extent size = rounded_down(
      {std::lrint(std::sqrt(area * aspect)), std::lrint(std::sqrt(area / aspect))}, unit);
  if (std::max(size.width, size.height) > kLongestSide) {
    throw request.error("max_area",
                        concat("in this shape it makes a side longer than ", kLongestSide));
  }
  if (is_asked && (size.width != shape.width || size.height != shape.height)) {
    warnings.push_back(concat(shape.width, "x", shape.height, " became ", size.width, "x",
                              size.height,
                              ": width and height give the shape, and max_area the area"));
  }
  return size;
}

class KontextTask : public PictureTask {
 public:
  KontextTask(const Model& model, const Settings& request, std::shared_ptr<const Picture> picture,
              Warnings& warnings)
      : PictureTask(model, request, {}, read_size(model, request, picture.get(), warnings), {},
                    warnings),
        picture_(std::move(picture)),
        unit_(model.pixels_per_token),
        resizes_(request.get("_auto_resize", true)) {
    if (picture_ && !resizes_ &&
        picture_->extent().width * picture_->extent().height > kMostUnresized) {
      throw request.error(
          "image", concat("expected at most ", kMostUnresized, " pixels without _auto_resize"));
    }
  }

  Start start(const Components& components, Noise& noise, double sigma) const override {
    Start start = PictureTask::start(components, noise, sigma);
    if (!picture_) {
      return start;
    }
    Extent size = rounded_down(picture_->extent(), unit_);
    size = resizes_ ? rounded_down(trained_size_like(size), unit_) : size;
    const TokenGrid seen = TokenGrid::of_picture(size, unit_, kPatch);
    const Tensor positions = seen.positions();
    positions.select(1, 0).fill_(1);
    start.conditioning[input::kImagePositions] = join_rows(grid().positions(), positions);
    start.take_step = steps_with_tokens(
        seen.pack(components.encode_picture("vae", picture_->pixels(size)).mode()));
    return start;
  }

 private:
  std::shared_ptr<const Picture> picture_;
  int64_t unit_;
  bool resizes_;
};

}  // namespace

std::unique_ptr<Task> KontextPipeline::accept(const Settings& request, Warnings& warnings) const {
  return std::make_unique<KontextTask>(model_, request,
                                       model_.info->optional_picture(request, "image"), warnings);
}

}  // namespace weft::flux
