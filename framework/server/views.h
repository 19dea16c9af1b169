#pragma once

#include "framework/server/ledger.h"

// The JSON in which clients see the server's things: OpenAI's fields, with weft's beside them.
namespace weft {

/// A message less the folders of this machine that it names.
std::string without_folders(std::string message, std::vector<std::string> known_paths);

nlohmann::json model_view(const Offer& offer, int64_t created_at);
/// OpenAI's video object, for a request of any kind.
nlohmann::json request_view(const Entry& entry, const Offer& offer);
/// What an answer with pictures says besides them.
nlohmann::json pictures_view(const Entry& entry);
/// Appends an object of `fields` and one picture's report, with its address, or else its bytes.
void append_picture(std::string& text, nlohmann::json fields, const Entry& entry, int64_t index,
                    const std::string& origin);

}  // namespace weft
