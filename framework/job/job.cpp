#include "framework/job/job.h"

#include <algorithm>

#include "framework/job/job_document.h"

namespace weft {
namespace {

constexpr int64_t kLongestTile = 1 << 20;
constexpr std::array kQuantizations = {"none", "int8", "fp8"};

std::optional<Sides> read_sides(const Settings& table, const std::string& key) {
  const auto sides = table.find<std::vector<int64_t>>(key);
  if (!sides) {
    return std::nullopt;
  }
  if (sides->size() != 2 || std::ranges::min(*sides) < 1 ||
      std::ranges::max(*sides) > kLongestTile) {
    throw table.error(key, concat("expected [height, width] in pixels, each from 1 to ",
                                  kLongestTile, ", found [", comma_list(*sides), "]"));
  }
  return Sides{sides->front(), sides->back()};
}

Quantization read_quantization(const Settings& table) {
  const std::string name = table.choice("quantize", {kQuantizations.begin(), kQuantizations.end()});
  return static_cast<Quantization>(std::ranges::find(kQuantizations, name) -
                                   kQuantizations.begin());
}

std::optional<Offload> read_offload(const Settings& table) {
  const std::string name = table.choice("offload", {"auto", "none", "components", "blocks"});
  for (const Offload offload : {Offload::none, Offload::components, Offload::blocks}) {
    if (name == offload_name(offload)) {
      return offload;
    }
  }
  return std::nullopt;
}

std::map<std::string, std::string> read_files(const Settings& model,
                                              const nlohmann::json& written) {
  const Settings table = model.table("files");
  const nlohmann::json components = written.value("files", nlohmann::json::object());
  std::map<std::string, std::string> files;
  for (const auto& item : components.items()) {
    files[item.key()] = table.require<std::string>(item.key());
  }
  return files;
}

}  // namespace

std::string offload_name(Offload offload) {
  return std::array{"none", "components", "blocks"}.at(static_cast<size_t>(offload));
}

std::string quantization_name(Quantization quantization) {
  return kQuantizations.at(static_cast<size_t>(quantization));
}

std::string dtype_name(at::ScalarType dtype) {
  if (dtype == at::kFloat) {
    return "float32";
  }
  return dtype == at::kBFloat16 ? "bfloat16" : "float16";
}

std::optional<at::ScalarType> read_dtype(const Settings& table, const std::string& key) {
  const std::string name = table.choice(key, {"auto", "float32", "bfloat16", "float16"});
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16, at::kHalf}) {
    if (name == dtype_name(dtype)) {
      return dtype;
    }
  }
  return std::nullopt;
}

Job::Job(const JobDocument& document) : file(document.file()) {
  const std::string origin = file.empty() ? "" : file.string() + ": ";
  const Settings root(document.tables(), origin);
  const Settings model_table = root.table("model");
  const Settings parallel_table = root.table("parallel");
  hardware = root.table("hardware");
  vae.table = root.table("vae");
  scheduler = root.table("scheduler");
  attention = root.table("attention");
  cache = root.table("cache");
  serve =
      ServeOptions(root.table("serve"), document.tables().value("serve", nlohmann::json::object()));
  const Settings defaults = root.table("defaults");
  for (const Settings& request : root.tables("request")) {
    requests.push_back(defaults.overridden_by(request));
  }
  root.refuse_unknown_keys();

  model = model_table.require<std::string>("path");
  std::ranges::copy(model_table.list<std::string>("controlnet"), std::back_inserter(controlnets));
  pipeline = model_table.find<std::string>("pipeline");
  device = model_table.get<std::string>("device", "auto");
  std::ranges::transform(device, device.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  dtype = read_dtype(model_table, "dtype");
  text_encoder_dtype = read_dtype(model_table, "text_encoder_dtype");
  vae_dtype = read_dtype(model_table, "vae_dtype");
  quantization = read_quantization(model_table);
  graphs = model_table.get("graphs", false);
  files = read_files(model_table, document.tables().at("model"));
  offload = read_offload(model_table);
  model_table.refuse_unknown_keys();

  vae.tiled = vae.table.get("tiled", false);
  vae.tile_size = read_sides(vae.table, "tile_size");
  vae.tile_stride = read_sides(vae.table, "tile_stride");
  vae.table.refuse_unknown_keys();

  parallel = ParallelOptions(parallel_table);
  if (offload == Offload::blocks && (graphs || parallel.fsdp.value_or(false))) {
    throw model_table.error("offload",
                            concat("blocks reads weights as each step goes, so it rules out ",
                                   graphs ? "model.graphs" : "parallel.fsdp"));
  }
}

}  // namespace weft
