#include "fill.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/pixel_unshuffle.h>

#include "picture_task.h"

namespace weft::flux {
namespace {

class FillTask : public PictureTask {
 public:
  FillTask(const Model& model, const Settings& request, const PictureInputs& inputs,
           Warnings& warnings)
      : PictureTask(model, request, inputs,
                    inputs.read_size(request, model.usual_size(), model.pixels_per_token, warnings),
                    {.guidance = 30, .steps = 50}, warnings),
        mask_(model.info->picture(request, "mask_image")) {}

  Start start(const Components& components, Noise& noise, double sigma) const override {
    Start start = PictureTask::start(components, noise, sigma);
    const Tensor mask = mask_->mask(extent());
    const Tensor kept =
        components.encode_picture("vae", inputs().image().pixels(extent()) * (1 - mask))
            .sample(noise);
    const int64_t latent = extent().height / kept.size(2);
    const Tensor mask_channels = at::pixel_unshuffle(mask, latent).to(kept.device());
    start.take_step =
        steps_with_channels(at::cat({grid().pack(kept), grid().pack(mask_channels)}, 1));
    return start;
  }

 private:
  std::shared_ptr<const Picture> mask_;
};

}  // namespace

FillPipeline::FillPipeline(const ModelInfo& info) : model_(info) {
  model_.require_extra_channels(model_.transformer.out_channels +
                                model_.pixels_per_token * model_.pixels_per_token);
}

std::unique_ptr<Task> FillPipeline::accept(const Settings& request, Warnings& warnings) const {
  const PictureInputs inputs(*model_.info, request, {.image = true}, /*usual_strength=*/1);
  return std::make_unique<FillTask>(model_, request, inputs, warnings);
}

}  // namespace weft::flux
