#include "framework/adapters/adapter_file.h"

#include <cmath>
#include <regex>

#include "framework/adapters/adapter_config.h"
#include "framework/system/mapped_file.h"
#include "framework/weights/file_kinds.h"
#include "weft/files.h"

namespace weft {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using Layer = AdapterFile::Layer;

constexpr size_t kLongestName = 512;  // of a tensor, or a pattern for one
constexpr int kMostRepeats = 3;
constexpr size_t kLargestConfig = 512 << 10;
constexpr int64_t kMostConfigValues = 20'000;

/// The first that fits is taken.
constexpr auto kEndings = std::to_array<std::pair<std::string_view, std::string Layer::*>>({
    {".lora_A.weight", &Layer::down},
    {".lora_B.weight", &Layer::up},
    {".lora_B.bias", &Layer::up_bias},
    {".lora_A", &Layer::down},
    {".lora_B", &Layer::up},
    {".lora_down.weight", &Layer::down},
    {".lora_up.weight", &Layer::up},
    {".lora_up.bias", &Layer::up_bias},
    {".lora.down.weight", &Layer::down},
    {".lora.up.weight", &Layer::up},
    {".lora_linear_layer.down.weight", &Layer::down},
    {".lora_linear_layer.up.weight", &Layer::up},
    {".down.weight", &Layer::down},
    {".up.weight", &Layer::up},
    {".alpha", &Layer::alpha},
    {".diff", &Layer::weight},
    {".diff_b", &Layer::bias},
    {".diff_m", &Layer::modulation},
});

constexpr auto kOtherMethods = std::to_array<std::pair<const char*, const char*>>({
    {".dora_scale", "DoRA"},
    {".lora_magnitude_vector", "DoRA"},
    {".hada_", "LoHa"},
    {".lokr_", "LoKr"},
    {".oft_", "OFT"},
});

fs::path file_in(const fs::path& place) {
  if (!fs::is_directory(place)) {
    return place;
  }
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(place)) {
    if (entry.path().extension() == ".safetensors") {
      names.push_back(entry.path().filename());
    }
  }
  std::ranges::sort(names);
  if (names.size() != 1) {
    throw InputError(place.string(), ": expected one .safetensors file, found ",
                     names.empty() ? "none" : comma_list(names) + "; weight_name chooses one");
  }
  return place / names.front();
}

/// PEFT may leave an adapter's own name in: lora_A.default.weight.
std::string without_adapter_name(std::string name) {
  for (const std::string_view factor : {".lora_A.", ".lora_B."}) {
    if (const size_t found = name.rfind(factor); found != std::string::npos) {
      const size_t start = found + factor.size();
      name.erase(start, name.rfind('.') + 1 - start);
    }
  }
  return name;
}

bool matches(const std::string& pattern, const std::string& name) {
  if (pattern.find_first_of(R"(\^$*+?()[]{}|)") == std::string::npos) {  // they may be hundreds
    return ("." + name).ends_with("." + pattern);
  }
  const auto repeats = std::ranges::count_if(
      pattern, [](char letter) { return letter == '*' || letter == '+' || letter == '{'; });
  static const std::regex repeated_group(R"(\)[*+{])");
  if (pattern.size() > kLongestName || repeats > kMostRepeats ||
      std::regex_search(pattern, repeated_group)) {  // matching could take for ever
    throw InputError("expected a pattern of at most ", kLongestName, " bytes and ", kMostRepeats,
                     " repetitions, none of a group, found ", pattern.substr(0, kLongestName));
  }
  return std::regex_match(name, std::regex(concat(R"((.*\.)?()", pattern, ")")));
}

}  // namespace

AdapterFile::AdapterFile(const fs::path& place) : tensors_(open_tensor_file(file_in(place))) {
  for (const auto& [name, entry] : tensors_.entries()) {
    sort_tensor(name);
  }
  for (const auto& [name, layer] : layers_) {
    for (const std::string& part : {layer.down, layer.up, layer.up_bias, layer.alpha}) {
      if (!part.empty() && (layer.down.empty() || layer.up.empty())) {
        throw tensors_.error(part, " lacks the ", layer.down.empty() ? "down (A)" : "up (B)",
                             " factor of its layer");
      }
    }
  }
  if (layers_.empty()) {
    throw InputError(tensors_.path().string(), ": expected an adapter, found no tensors");
  }
  read_config();
}

void AdapterFile::sort_tensor(const std::string& name) {
  if (name.size() > kLongestName) {
    throw tensors_.error(name.substr(0, 60), "... has a name above the limit of ", kLongestName);
  }
  for (const auto& [mark, method] : kOtherMethods) {
    if (name.contains(mark)) {
      throw tensors_.error(name, " is part of a ", method, " adapter; expected a LoRA");
    }
  }
  const std::string plain = without_adapter_name(name);
  for (const auto& [ending, part] : kEndings) {
    if (plain.ends_with(ending)) {
      std::string& slot = layers_[plain.substr(0, plain.size() - ending.size())].*part;
      if (!slot.empty()) {
        throw tensors_.error(name, " is the same as ", slot);
      }
      slot = name;
      return;
    }
  }
  throw tensors_.error(name, " is no part of a LoRA; expected an ending such as .lora_A.weight, ",
                       ".lora_down.weight, .alpha or .diff");
}

void AdapterFile::read_config() {
  const auto within = tensors_.metadata().find("lora_adapter_metadata");
  const auto beside =
      config_beside(tensors_.path(), [](const fs::path& file) { return fs::exists(file); });
  std::string origin = tensors_.path().string() + ": lora_adapter_metadata";
  std::string_view text = "{}";
  std::optional<MappedFile> mapped;
  if (within != tensors_.metadata().end()) {
    text = within->second;
  } else if (beside) {
    text = mapped.emplace(*beside).bytes();
    origin = *beside;
  }
  if (text.size() > kLargestConfig) {
    throw InputError(origin, ": expected at most ", kLargestConfig, " bytes, found ", text.size());
  }
  require_modest_json(text, origin, kMostConfigValues);
  config_ = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!config_.is_object()) {
    throw InputError(origin, ": expected a JSON object");
  }
}

double AdapterFile::factor(const Layer& layer, const std::string& component,
                           const std::string& name) const {
  const auto rank = static_cast<double>(tensors_.rows(layer.down).height());
  const auto setting = [&](const char* key) -> const Json& {
    static const Json absent;
    const auto found = config_.find(concat(component, ".", key));
    return found != config_.end() ? *found : config_.contains(key) ? config_.at(key) : absent;
  };
  if (!layer.alpha.empty()) {
    const Tensor alpha = tensors_.read(layer.alpha);
    if (alpha.numel() != 1 || !std::isfinite(alpha.item<double>())) {
      throw tensors_.error(layer.alpha, ": expected one finite number");
    }
    return alpha.item<double>() / rank;
  }
  // A pattern may be for the name that the layer was trained under.
  const std::string stored = layer.down.substr(0, layer.down.rfind(".lora"));
  try {
    const Json* alpha = &setting("lora_alpha");
    for (const auto& item : setting("alpha_pattern").items()) {
      if (matches(item.key(), name) || matches(item.key(), stored)) {
        alpha = &item.value();
        break;
      }
    }
    return alpha->is_null()
               ? 1
               : alpha->get<double>() / (setting("use_rslora") == true ? std::sqrt(rank) : rank);
  } catch (const std::exception& error) {
    throw InputError(tensors_.path().string(),
                     ": lora_alpha or alpha_pattern in its config: ", error.what());
  }
}

}  // namespace weft
