#pragma once

#include <c10/core/ScalarType.h>

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "framework/job/parallel_options.h"
#include "framework/job/serve_options.h"
#include "weft/quantization.h"
#include "weft/settings.h"

namespace weft {

class JobDocument;

/// A height and a width, in pixels.
using Sides = std::array<int64_t, 2>;

/// The [vae] table. What it leaves out, the autoencoder decides.
struct VaeOptions {
  Settings table;  // for errors about its keys
  bool tiled = false;
  std::optional<Sides> tile_size;
  std::optional<Sides> tile_stride;
};

/// The tables of a job that mean the same for every model, checked. The plugins check the rest.
struct Job {
  explicit Job(const JobDocument& document);

  std::filesystem::path file;  // empty for a job from the command line alone
  std::filesystem::path model;
  std::vector<std::filesystem::path> controlnets;
  std::map<std::string, std::string> files;  // by component; a path, or a place on the hub
  std::optional<std::string> pipeline;
  std::string device;
  // Nothing stands for auto.
  std::optional<at::ScalarType> dtype;
  std::optional<at::ScalarType> text_encoder_dtype;
  std::optional<at::ScalarType> vae_dtype;
  std::optional<Offload> offload;
  Quantization quantization = Quantization::none;
  bool graphs = false;

  ParallelOptions parallel;
  Settings hardware;
  VaeOptions vae;
  Settings scheduler;
  Settings attention;
  Settings cache;
  std::vector<Settings> requests;  // each over the defaults
  ServeOptions serve;
  bool is_served = false;  // its requests come later, and the one here holds their defaults
};

/// "float32", "bfloat16" or "float16".
std::string dtype_name(at::ScalarType dtype);
/// "none", "int8" or "fp8".
std::string quantization_name(Quantization quantization);
/// "none", "components" or "blocks".
std::string offload_name(Offload offload);
/// The format that a dtype key names; nothing for "auto".
std::optional<at::ScalarType> read_dtype(const Settings& table, const std::string& key);

}  // namespace weft
