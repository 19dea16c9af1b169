#pragma once

#include <array>
#include <functional>
#include <nlohmann/json.hpp>

namespace weft {

/// The request keys that name a file to read, or a list of them.
inline constexpr std::array kInputKeys = {
    "image", "last_image", "mask_image",       "control_image",
    "video", "mask",       "reference_images", "latents"};
/// A list of tables that hold such keys in turn.
inline constexpr const char* kConditionsKey = "conditions";
/// A path, a table that holds one under `path`, or a list of either.
inline constexpr const char* kAdaptersKey = "lora";

using PathVisitor = std::function<void(std::string& path)>;

/// The text under the key, or each text in its list or table. Checking the job reports the rest.
void visit_paths(nlohmann::json& table, const char* key, const PathVisitor& visit);
/// Every file that a request names to be read.
void visit_inputs(nlohmann::json& request, const PathVisitor& visit);
void erase_inputs(nlohmann::json& request);
/// The path of each of a request's adapters.
void visit_adapters(nlohmann::json& request, const PathVisitor& visit);

}  // namespace weft
