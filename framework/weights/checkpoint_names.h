#pragma once

#include <array>
#include <filesystem>
#include <set>
#include <string>

namespace weft {

/// A component's weights are under the first of these names that its folder has.
inline constexpr std::array kCheckpointNames = {
    "diffusion_pytorch_model.safetensors.index.json", "diffusion_pytorch_model.safetensors",
    "model.safetensors", "model.safetensors.index.json"};

/// The files beside an index that it lists.
std::set<std::string> shard_names(const std::filesystem::path& index);

}  // namespace weft
