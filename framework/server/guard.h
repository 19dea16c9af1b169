#pragma once

#include "framework/server/http.h"

namespace weft {

/// Decides who may use the server. Each check throws an HttpError.
class Guard {
 public:
  /// The key may be empty only on loopback.
  explicit Guard(std::string api_key) : api_key_(std::move(api_key)) {}

  /// Refuses what a browser sends for another site's page.
  void require_own_site(const Exchange& exchange) const;
  void require_key(const Exchange& exchange) const;

 private:
  std::string api_key_;
};

}  // namespace weft
