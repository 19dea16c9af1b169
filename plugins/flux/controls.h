#pragma once

#include "controlnet.h"
#include "model.h"
#include "weft/control_inputs.h"
#include "weft/patches.h"

namespace weft::flux {

/// A request's use of Flux's ControlNets.
class Controls {
 public:
  /// Checks each ControlNet against the transformer, and reads `control_mode`.
  Controls(const Model& model, const Settings& request, const std::vector<ControlInput>& inputs,
           Warnings& warnings);

  bool embed_guidance() const { return embed_guidance_; }
  std::vector<Control> encode(const Components& components, const Extent& size,
                              const TokenGrid& grid, int64_t steps, Noise& noise) const;

 private:
  struct Use {
    ControlInput input;
    ControlConfig config;
    int64_t mode;
    std::map<int64_t, int64_t> landings;
  };

  std::vector<Use> uses_;
  bool embed_guidance_ = false;
};

}  // namespace weft::flux
