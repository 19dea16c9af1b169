#include "framework/media/latents_file.h"

#include "framework/weights/safetensors.h"
#include "weft/files.h"

namespace weft {
namespace {

constexpr const char* kVersionKey = "format_version";
constexpr const char* kVersion = "1";
constexpr const char* kSettingsKey = "weft";
constexpr const char* kNoiseKey = "noise_state";
constexpr const char* kLatents = "latents";

}  // namespace

std::string encode_latents(const Tensor& latents, const std::string& settings,
                           const std::string& noise_state, const std::optional<Extent>& pixels) {
  const Tensor values = latents.unsqueeze(0).cpu().to(at::kFloat).contiguous();
  std::map<std::string, TensorLayout> layouts = {{kLatents, {at::kFloat, values.sizes().vec()}}};
  if (pixels) {
    layouts["pixels"] = {at::kFloat, {pixels->frames, pixels->height, pixels->width, 3}};
  }
  return encode_safetensors_header(
             layouts, {{kVersionKey, kVersion}, {kSettingsKey, settings}, {kNoiseKey, noise_state}})
      .append(bytes_of(values));
}

LatentsFile::LatentsFile(const std::filesystem::path& file)
    : stored_(std::make_shared<SafetensorsFile>(file)) {
  const Metadata& metadata = stored_->metadata();
  if (!metadata.contains(kVersionKey) || !metadata.contains(kSettingsKey)) {
    throw InputError(file.string(), ": not written by weft: expected ", kVersionKey, " and ",
                     kSettingsKey, " in its metadata");
  }
  if (metadata.at(kVersionKey) != kVersion) {
    throw InputError(file.string(), ": ", kVersionKey, ": expected ", kVersion, ", found ",
                     metadata.at(kVersionKey), "; a later weft may read it");
  }
  require_modest_json(metadata.at(kSettingsKey), file.string() + ": its settings");
  settings = nlohmann::json::parse(metadata.at(kSettingsKey), nullptr, /*allow_exceptions=*/false);
  if (!settings.is_object()) {
    throw InputError(file.string(), ": the settings in its metadata are not a JSON object");
  }
  noise_state = metadata.contains(kNoiseKey) ? metadata.at(kNoiseKey) : "";
  if (!stored_->entries().contains(kLatents)) {
    throw InputError(file.string(), ": tensor ", kLatents, " is missing");
  }
}

const std::vector<int64_t>& LatentsFile::shape() const {
  return stored_->entries().at(kLatents).shape;
}

bool LatentsFile::is_backup_of(const std::string& settings_text) const {
  return stored_->entries().size() == 1 && stored_->metadata().at(kSettingsKey) == settings_text;
}

Tensor LatentsFile::latents() const {
  Tensor values = stored_->read(kLatents).to(at::kFloat, false, /*copy=*/true);
  if (!values.isfinite().all().item<bool>()) {
    throw stored_->error(kLatents, " holds NaN or infinity");
  }
  return values;
}

}  // namespace weft
