#pragma once

#include <nlohmann/json.hpp>

#include "framework/weights/tensor_file.h"
#include "weft/pipeline.h"

// weft's own .safetensors files: `latents` with a batch axis, perhaps `pixels`, and the settings.
namespace weft {

/// The bytes of a file up to its pixels, or of a whole file that has none.
std::string encode_latents(const Tensor& latents, const std::string& settings,
                           const std::string& noise_state,
                           const std::optional<Extent>& pixels = std::nullopt);

/// What is wrong with it is an InputError that names it.
class LatentsFile {
 public:
  explicit LatentsFile(const std::filesystem::path& file);

  /// With the batch axis. Check it before latents() copies that many.
  const std::vector<int64_t>& shape() const;
  /// In float32.
  Tensor latents() const;
  /// Whether it has these settings, and no pixels.
  bool is_backup_of(const std::string& settings_text) const;

  nlohmann::json settings;
  std::string noise_state;  // see SeededNoise::state(); empty in files of weft 0.1

 private:
  std::shared_ptr<const TensorFile> stored_;
};

}  // namespace weft
