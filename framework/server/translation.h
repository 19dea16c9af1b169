#pragma once

#include "framework/dispatch/dispatcher.h"

// From OpenAI's fields, and weft's beside them, to a request that stays within the server's limits.
namespace weft {

enum class Endpoint : std::uint8_t { generations, edits, videos };

struct Submission {
  Endpoint endpoint;
  std::string id = {};  // empty unless the client chose one
  std::string format = {};
  bool is_stored = false;  // for the client to fetch later
  bool streams = false;
  Warnings warnings = {};
  nlohmann::json keys = {};  // with no path of the client's
  std::shared_ptr<ScratchFolder> inputs = nullptr;
};

// Each throws an InputError.
Submission translate(Endpoint endpoint, nlohmann::json fields, const Offer& offer);
void require_within_limits(const Summary& summary, const ServeOptions& limits);

}  // namespace weft
