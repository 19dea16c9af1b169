#include "framework/server/guard.h"

#include <boost/algorithm/string/predicate.hpp>

namespace weft {
namespace {

/// "[::1]:8000" gives "::1".
std::string name_in(const std::string& host) {
  return host.starts_with('[') ? host.substr(1, host.find(']') - 1)
                               : host.substr(0, host.find(':'));
}

/// In a time that depends only on the length of the guess.
bool matches(std::string_view guess, std::string_view secret) {
  volatile size_t difference = guess.size() ^ secret.size();
  for (size_t index = 0; index < guess.size(); ++index) {
    difference = difference | static_cast<uint8_t>(guess[index] ^ secret[index % secret.size()]);
  }
  return difference == 0;
}

}  // namespace

void Guard::require_own_site(const Exchange& exchange) const {
  // Any site can have its own name lead to 127.0.0.1, and so become the server's origin.
  const std::string host = exchange.header("Host");
  if (api_key_.empty() && !is_loopback(name_in(host))) {
    throw HttpError(403, "foreign_host",
                    "without an API key, the server answers only to localhost, 127.0.0.1 or [::1]");
  }
  const std::string origin = exchange.header("Origin");
  const std::string site = exchange.header("Sec-Fetch-Site");
  const bool follows_link = exchange.method() == "GET" && exchange.target() == "/" &&
                            exchange.header("Sec-Fetch-Dest") == "document";
  if ((!origin.empty() && origin != "http://" + host && origin != "https://" + host) ||
      ((site == "cross-site" || site == "same-site") && !follows_link)) {
    throw HttpError(403, "foreign_origin", "another site's page cannot use this server");
  }
}

void Guard::require_key(const Exchange& exchange) const {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string given = exchange.header("Authorization");
  if (!api_key_.empty() &&
      !(boost::istarts_with(given, kScheme) && matches(given.substr(kScheme.size()), api_key_))) {
    throw HttpError(401, "invalid_api_key", "expected the API key, as Authorization: Bearer KEY");
  }
}

}  // namespace weft
