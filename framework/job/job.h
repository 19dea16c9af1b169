#pragma once

#include <c10/core/ScalarType.h>

#include <filesystem>
#include <optional>
#include <vector>

#include "framework/parallel/degrees.h"
#include "weft/settings.h"

namespace weft {

class JobDocument;

/// The tables of a job that mean the same for every model, checked. The plugins check the rest.
struct Job {
  explicit Job(const JobDocument& document);

  std::filesystem::path file;  // empty for a job from the command line alone
  std::filesystem::path model;
  std::optional<std::string> pipeline;
  std::string device;
  // Nothing stands for auto.
  std::optional<at::ScalarType> dtype;
  std::optional<at::ScalarType> text_encoder_dtype;
  std::optional<at::ScalarType> vae_dtype;

  Degrees degrees;
  int64_t threads = 0;

  Settings scheduler;
  Settings attention;
  std::vector<Settings> requests;  // each over the defaults
};

/// "float32", "bfloat16" or "float16".
std::string dtype_name(at::ScalarType dtype);

}  // namespace weft
