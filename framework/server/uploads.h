#pragma once

#include <nlohmann/json.hpp>

#include "framework/system/scratch_folder.h"

namespace weft {

/// The bytes of a form's file or of a data: URL. Throws an InputError for all else, such as a path.
std::string uploaded_bytes(const std::string& key, const nlohmann::json& value);

nlohmann::json as_upload(std::string_view bytes);

/// Writes what is uploaded under the keys of inputs to files, and leaves their paths in its place.
/// So no path that a request ends up with is its sender's. Returns their folder, or null.
std::shared_ptr<ScratchFolder> store_uploads(nlohmann::json& keys);

}  // namespace weft
