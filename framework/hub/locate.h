#pragma once

#include <filesystem>
#include <string>

#include "weft/error.h"

// From a place to a path on this machine. A local place is its own path. For one on the hub, each
// function fetches what it names into the cache, and nothing else.
namespace weft {

/// The weights are on the hub, and will be fetched once the job has been checked without them.
class Postponed : public InputError {
 public:
  using InputError::InputError;
};

/// A model's folder, with its index, and its parts' configs and tokenizers.
std::filesystem::path local_model(const std::string& place);
/// A component's folder, with its config.
std::filesystem::path local_component(const std::string& place);
/// A component's folder, with the checkpoint that is read from it.
std::filesystem::path local_weights(const std::string& place);
/// A file of weights, with its adapter_config.json if it has one. `name` picks a file in the place.
/// Without one, a folder on the hub stands for its one adapter.
std::filesystem::path local_file(const std::string& place, const std::string& name = "");

}  // namespace weft
