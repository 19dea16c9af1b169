#include "weft/start.h"

#include <ATen/ops/cat.h>

namespace weft {

Tensor take_plain_step(const Step& step, const Tensor& latents) {
  return step.integrate(step.predict(latents), latents);
}

StepTaker steps_with_tokens(Tensor references) {
  return [references = std::move(references)](const Step& step, const Tensor& latents) {
    const Tensor prediction = step.predict(at::cat({latents, references}));
    return step.integrate(prediction.slice(0, 0, latents.size(0)), latents);
  };
}

StepTaker steps_with_channels(Tensor condition) {
  return [condition = std::move(condition)](const Step& step, const Tensor& latents) {
    return step.integrate(step.predict(at::cat({latents, condition}, 1)), latents);
  };
}

Start start_from_first_frame(const Tensor& held, const Tensor& noise, TokenGrid grid) {
  const auto step_the_rest = [grid](const Step& step, const Tensor& latents) {
    const Tensor video = grid.unpack(latents);
    const Tensor rest =
        step.integrate(grid.unpack(step.predict(latents)).slice(1, 1), video.slice(1, 1));
    return grid.pack(at::cat({video.slice(1, 0, 1), rest}, 1));
  };
  const Tensor rest = noise.slice(0, held.size(0));
  return {.latents = at::cat({held, rest}),
          .take_step = step_the_rest,
          .runs = {{held.size(0), 0}, {rest.size(0)}}};
}

}  // namespace weft
