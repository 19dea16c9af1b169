#pragma once

#include <ATen/ops/tensor.h>
#include <weft/guidance.h>
#include <weft/request_keys.h>

#include "transformer.h"

namespace model {

/// It draws pixels directly, and knows a prompt by its letters. So it needs no other component.
class Task : public weft::Task {
 public:
  Task(const weft::Settings& request, weft::Warnings& warnings)
      : extent_(weft::read_sides(request, {.width = 64, .height = 64}, kPatch, warnings)),
        grid_(weft::TokenGrid::of_picture(extent_, kPatch, kPatch)),
        sigmas_(weft::read_sigmas(request, 20, warnings)),
        guidance_(weft::read_guidance(request, 4, warnings)) {
    for (const std::string& key : guidance_.prompt_keys()) {
      prompts_.push_back(weft::read_text(request, key));
    }
  }

  weft::Extent extent() const override { return extent_; }
  weft::Schedule schedule() const override { return {sigmas_, grid_.tokens()}; }

  std::vector<weft::NamedTensors> encode(const weft::Components& /*components*/) const override {
    std::vector<weft::NamedTensors> branches;
    for (const std::string& prompt : prompts_) {
      std::vector<float> counts(kLetters);
      for (const unsigned char letter : prompt) {
        ++counts[letter];
      }
      branches.push_back(
          {{"letters", at::tensor(counts).unsqueeze(0)}, {"positions", grid_.positions()}});
    }
    return branches;
  }

  Tensor initial_latents(weft::Noise& noise) const override {
    return grid_.pack(noise.draw(grid_.latent_shape(kPatchValues)));
  }
  Tensor guide(std::span<const Tensor> predictions) const override {
    return guidance_.combine(predictions);
  }
  Tensor decode(const weft::Components& /*components*/, const Tensor& latents) const override {
    return grid_.unpack(latents).transpose(0, 1);
  }

 private:
  weft::Extent extent_;
  weft::TokenGrid grid_;
  std::vector<double> sigmas_;
  weft::Guidance guidance_;
  std::vector<std::string> prompts_;
};

class Pipeline : public weft::Pipeline {
 public:
  explicit Pipeline(const weft::ModelInfo& /*model*/) {}

  std::vector<weft::ComponentUse> components() const override {
    return {{"transformer", weft::Role::transformer}};
  }
  std::map<std::string, double> recommended_settings() const override { return {}; }
  std::unique_ptr<weft::Task> accept(const weft::Settings& request,
                                     weft::Warnings& warnings) const override {
    return std::make_unique<Task>(request, warnings);
  }
};

}  // namespace model
