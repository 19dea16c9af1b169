#pragma once

#include <nlohmann/json.hpp>

namespace weft {

/// The fields of a body of JSON or of multipart/form-data, as one table. A file is a binary value.
/// Throws an InputError.
nlohmann::json read_fields(const std::string& content_type, std::string_view body);

}  // namespace weft
