#pragma once

#include <nlohmann/json.hpp>

#include "weft/pipeline.h"

// weft's own .safetensors files: `latents` with a batch axis, perhaps `pixels`, and the settings.
namespace weft {

/// The bytes of a file up to its pixels, or of a whole file that has none.
std::string encode_latents(const Tensor& latents, const std::string& settings,
                           const std::string& noise_state,
                           const std::optional<Extent>& pixels = std::nullopt);

struct LatentsFile {
  /// Throws an InputError that names the file.
  explicit LatentsFile(const std::filesystem::path& file);

  Tensor latents;  // with the batch axis, in float32
  nlohmann::json settings;
  std::string noise_state;  // see SeededNoise::state(); empty in files of weft 0.1
};

}  // namespace weft
