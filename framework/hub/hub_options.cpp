#include "framework/hub/hub_options.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <fstream>
#include <optional>
#include <set>

#include "framework/system/environment.h"
#include "framework/system/text.h"
#include "weft/error.h"

namespace weft {
namespace {

namespace fs = std::filesystem;
using Names = std::initializer_list<const char*>;

std::optional<std::string> first_variable(Names names) {
  for (const char* name : names) {
    if (auto value = process_variable(name)) {
      return value;
    }
  }
  return std::nullopt;
}

bool is_on(Names names) {
  return std::set<std::string>{"1", "on", "yes", "true"}.contains(
      boost::to_lower_copy(first_variable(names).value_or("")));
}

fs::path path_in(Names names, const fs::path& usual) {
  return fs::absolute(with_home(first_variable(names).value_or(usual)));
}

std::chrono::seconds patience_in(const char* name) {
  constexpr int64_t kLongest = 86'400;  // libcurl ignores a limit that overflows its milliseconds
  const std::string text = process_variable(name).value_or("10");
  const int64_t seconds = number_in<int64_t>(text).value_or(0);
  if (seconds < 1) {
    throw InputError(name, ": expected a whole number of seconds, found ", text);
  }
  return std::chrono::seconds(std::min(seconds, kLongest));
}

std::string read_endpoint() {
  std::string url = process_variable("HF_ENDPOINT").value_or("https://huggingface.co");
  url.erase(url.find_last_not_of('/') + 1);
  if (!url.starts_with("https://") && !url.starts_with("http://")) {
    throw InputError("HF_ENDPOINT: expected a URL that begins with https:// or http://");
  }
  return url;
}

/// The first word alone, so that a line break cannot end its header.
std::string read_token(const fs::path& home) {
  std::string token;
  if (const auto given = first_variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"})) {
    std::istringstream(*given) >> token;
  } else {
    std::ifstream(path_in({"HF_TOKEN_PATH"}, home / "token")) >> token;
  }
  return token;
}

}  // namespace

HubOptions HubOptions::of_this_process() {
  const fs::path home =
      path_in({"HF_HOME"}, path_in({"XDG_CACHE_HOME"}, "~/.cache") / "huggingface");
  return {
      .cache = path_in({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home / "hub"),
      .endpoint = read_endpoint(),
      .token = is_on({"HF_HUB_DISABLE_IMPLICIT_TOKEN"}) ? "" : read_token(home),
      .offline = is_on({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}),
      .lookup_patience = patience_in("HF_HUB_ETAG_TIMEOUT"),
      .download_patience = patience_in("HF_HUB_DOWNLOAD_TIMEOUT"),
      .certificate_file =
          first_variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}).value_or(""),
      .certificate_folder = process_variable("SSL_CERT_DIR").value_or("")};
}

}  // namespace weft
