#pragma once

#include <map>
#include <string>

#include "weft/activation.h"
#include "weft/settings.h"

namespace weft::text {

/// An activation by its name in transformers.
inline Activation read_activation(const Settings& config, const std::string& key,
                                  const std::string& fallback) {
  const std::map<std::string, Activation> known = {
      {"relu", Activation::relu},          {"silu", Activation::silu},
      {"gelu_new", Activation::gelu_tanh}, {"gelu_pytorch_tanh", Activation::gelu_tanh},
      {"gelu", Activation::gelu},          {"quick_gelu", Activation::quick_gelu}};
  const std::string name = config.get(key, fallback);
  if (!known.contains(name)) {
    throw config.error(key, "weft has no activation called " + name);
  }
  return known.at(name);
}

}  // namespace weft::text
