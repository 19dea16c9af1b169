#include "weft/picture_inputs.h"

#include <ATen/ops/where.h>

#include <algorithm>

#include "weft/request_keys.h"

namespace weft {

std::optional<std::string> sibling_among(const Siblings& siblings, const Settings& request) {
  const bool mask = request.set_by_user("mask_image");
  const InputKinds given{mask || request.set_by_user("image"), mask,
                         request.set_by_user("control_image")};
  for (const InputKinds kinds : {given, InputKinds{.control = given.control}}) {
    const auto sibling = std::ranges::find(siblings, kinds, &Siblings::value_type::second);
    if (kinds != InputKinds() && sibling != siblings.end()) {
      return sibling->first;
    }
  }
  return std::nullopt;
}

PictureInputs::PictureInputs(const ModelInfo& model, const Settings& request, InputKinds kinds,
                             double usual_strength)
    : image_(kinds.image ? model.picture(request, "image") : nullptr),
      mask_(kinds.mask ? model.picture(request, "mask_image") : nullptr),
      controls_(kinds.control ? read_controls(model, request) : std::vector<ControlInput>()),
      strength_(kinds.image ? request.get("strength", usual_strength) : 1) {
  if (strength_ <= 0 || strength_ > 1) {
    throw request.error("strength",
                        concat("expected more than 0 and at most 1, found ", strength_));
  }
}

Extent PictureInputs::read_size(const Settings& request, Extent usual, int64_t multiple,
                                Warnings& warnings) const {
  if (const auto& first = image_ || controls_.empty() ? image_ : controls_.front().picture) {
    usual = size_like(first->extent(), request, usual, multiple);
  }
  return read_sides(request, usual, multiple, warnings);
}

Schedule PictureInputs::schedule(const Settings& request, std::vector<double> sigmas,
                                 int64_t tokens, Warnings& warnings) const {
  const int64_t steps = std::ssize(sigmas);
  const auto all = static_cast<double>(steps);
  const auto skipped = static_cast<int64_t>(all - all * strength_);
  if (skipped == steps) {
    throw request.error("strength", concat(strength_, " leaves none of the ", steps, " steps"));
  }
  if (image_ && !request.set_by_user("mask_image") && skipped == 0 && sigmas.front() == 1) {
    warnings.emplace_back(
        "image does not show: at this strength, the first step starts from pure noise");
  }
  for (const ControlInput& control : controls_) {
    if (std::ranges::count(control.scales(steps - skipped), 0) == steps - skipped) {
      warnings.emplace_back(
          "a control_image has no effect: its scale is 0, or its range holds no whole step");
    }
  }
  return {std::move(sigmas), tokens, Spacing::shifted, skipped};
}

Start PictureInputs::start(const Components& components, const Extent& size, const TokenGrid& grid,
                           int64_t token_width, Noise& noise, double sigma) const {
  const std::vector<int64_t> shape = grid.latent_shape(token_width);
  const Tensor normal = image_ ? noise.draw_shared(shape) : Tensor();
  const Tensor pure = grid.pack(noise.draw(shape));
  if (!image_ || (sigma == 1 && !mask_)) {
    return {pure};
  }
  const Tensor clean =
      grid.pack(components.encode_picture("vae", image_->pixels(size)).sample(normal));
  if (!mask_) {
    return {clean.lerp(pure, sigma)};
  }

  noise.draw_shared(shape);  // diffusers samples the masked picture here, and never uses it
  const int64_t latent = size.height / shape[2];
  const Tensor corners = mask_->mask(size).slice(2, 0, {}, latent).slice(3, 0, {}, latent);
  const Tensor painted = grid.pack(corners.expand(shape)).gt(0).to(clean.device());
  return {clean.lerp(pure, sigma), [=](const Step& step, const Tensor& latents) {
            return at::where(painted, take_plain_step(step, latents),
                             clean.lerp(pure, step.next_sigma));
          }};
}

}  // namespace weft
