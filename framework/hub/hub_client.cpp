#include "framework/hub/hub_client.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <format>
#include <nlohmann/json.hpp>
#include <optional>
#include <thread>

#include "framework/system/text.h"
#include "weft/error.h"
#include "weft/files.h"

namespace weft {
namespace {

using namespace std::chrono_literals;

constexpr int kAttempts = 5;
constexpr int kMostRedirects = 10;
constexpr size_t kLongestListing = 64 << 20;
constexpr uint64_t kLongestPauseSeconds = 300;  // the window of the hub's rate limits

std::string url_encoded(const std::string& text, std::string_view also_plain = "") {
  std::string encoded;
  for (const unsigned char letter : text) {
    const bool is_plain =
        std::isalnum(letter) != 0 || concat("-._~", also_plain).contains(static_cast<char>(letter));
    encoded += is_plain ? concat(letter) : std::format("%{:02X}", letter);
  }
  return encoded;
}

std::string path_of(const HubFile& file) {
  return concat(file.snapshot->repository, "/resolve/", file.snapshot->commit, "/",
                url_encoded(file.name, "/"));
}

/// The scheme, the host and the port, with the slash that ends them.
std::string origin_of(const std::string& url) {
  return url.substr(0, url.find('/', url.find("//") + 2)) + "/";
}

std::string without_password(std::string url) {
  const size_t start = url.find("//") + 2;
  const size_t at = origin_of(url).rfind('@');
  return at == std::string::npos ? url : url.erase(start, at + 1 - start);
}

/// The hub describes a large file itself, while it sends the asker on to where the bytes lie.
bool describes_large_file(const HttpReply& reply) {
  return !reply.header("x-linked-etag").empty() && !reply.header("x-linked-size").empty();
}

}  // namespace

Snapshot HubClient::list(const HubAddress& address) const {
  std::string body;
  HttpRequest request = request_for(
      concat("api/models/", address.repository, "/revision/", url_encoded(address.revision)),
      options_->lookup_patience);
  request.receive = [&](int /*status*/, std::string_view bytes) {
    if (body.append(bytes).size() > kLongestListing) {
      throw InputError("its list of files is above the limit of ", kLongestListing >> 20, " MiB");
    }
  };
  exchange(request, address.repository);

  require_modest_json(body, address.repository + ": its list of files");

  Snapshot snapshot{address.repository, address.revision, ""};
  try {
    const auto listing = nlohmann::json::parse(body);
    snapshot.commit = listing.at("sha");
    for (const nlohmann::json& sibling : listing.at("siblings")) {
      if (const std::string name = sibling.at("rfilename"); is_plain_relative(name)) {
        snapshot.files.insert(name);
      }
    }
  } catch (const nlohmann::json::exception&) {
    snapshot.commit.clear();
  }
  if (!is_hash(snapshot.commit, kSha1Digits)) {
    throw InputError(
        without_password(options_->endpoint),
        " did not answer with a commit and its files; check HF_ENDPOINT and any proxy");
  }
  return snapshot;
}

Blob HubClient::describe(const HubFile& file) const {
  const HttpReply reply =
      exchange(request_for(path_of(file), options_->lookup_patience), file.snapshot->repository);
  const auto either = [&](const char* linked, const char* own) {
    return reply.header(reply.headers.contains(linked) ? linked : own);
  };
  const std::string hash =
      boost::trim_copy_if(either("x-linked-etag", "etag"), boost::is_any_of("W/\""));
  const auto size = number_in<uint64_t>(either("x-linked-size", "content-length"));
  if (!size || !(is_hash(hash, kSha1Digits) || is_hash(hash, kSha256Digits))) {
    throw InputError("the hub gave no size and hash to verify it with");
  }
  return {hash, *size};
}

void HubClient::read(const HubFile& file, uint64_t offset, const Receiver& receive) const {
  HttpRequest request = request_for(path_of(file), options_->download_patience);
  request.receive = receive;
  if (offset > 0) {
    request.headers.push_back(concat("Range: bytes=", offset, "-"));
  }
  exchange(request, file.snapshot->repository);
}

void HubClient::persist(const std::function<void()>& attempt,
                        const std::function<uint64_t()>& progress) const {
  constexpr auto kFirstPause = 250ms;
  constexpr auto kNap = 50ms;
  uint64_t reached = progress();
  for (int failures = 0;;) {
    try {
      return attempt();
    } catch (const HubUnavailable& failure) {
      failures = progress() > reached ? 0 : failures;
      reached = std::max(reached, progress());
      auto pause =
          std::max<std::chrono::milliseconds>(kFirstPause * (1 << failures), failure.asked_pause);
      if (++failures == kAttempts) {
        throw;
      }
      for (; pause > 0ms; pause -= kNap) {
        poll_();
        std::this_thread::sleep_for(kNap);
      }
    }
  }
}

HttpRequest HubClient::request_for(const std::string& path, std::chrono::seconds patience) const {
  return {.url = concat(options_->endpoint, "/", path),
          .headers = {"User-Agent: weft", "Accept-Encoding: identity"},
          .receive = {},
          .patience = patience,
          .certificate_file = options_->certificate_file,
          .certificate_folder = options_->certificate_folder,
          .poll = poll_};
}

HttpReply HubClient::exchange(HttpRequest request, const std::string& repository) const {
  const std::vector<std::string> for_anyone = request.headers;
  for (int hop = 0; hop <= kMostRedirects; ++hop) {
    const bool is_hub = request.url.starts_with(origin_of(options_->endpoint));
    request.headers = for_anyone;
    if (is_hub && !options_->token.empty()) {
      request.headers.push_back("Authorization: Bearer " + options_->token);
    }
    HttpReply reply = hub_transport().send(request);
    if (!reply.failure.empty()) {
      throw HubUnavailable(quotable(reply.failure));
    }
    if (reply.status / 100 == 2 || (!request.receive && describes_large_file(reply))) {
      return reply;
    }
    if (reply.redirect.empty()) {
      refuse(reply, is_hub, repository);
    }
    if (!reply.redirect.starts_with("https://") &&
        !(reply.redirect.starts_with("http://") && request.url.starts_with("http://"))) {
      throw InputError("the hub redirects to an address that is not https");
    }
    request.url = reply.redirect;
  }
  throw InputError("the hub redirects more than ", kMostRedirects, " times");
}

void HubClient::refuse(const HttpReply& reply, bool from_hub, const std::string& repository) const {
  const std::string hub = without_password(options_->endpoint);
  const std::string code = reply.header("x-error-code");
  const std::string said = quotable(reply.header("x-error-message"));
  const std::string answer = concat(from_hub ? hub : "the hub's file server", " answers ",
                                    reply.status, said.empty() ? "" : ": ", said);
  // Elsewhere, a signed link may have lapsed, and the next attempt gets a new one.
  if (!from_hub || reply.status >= 500 || reply.status == 408 || reply.status == 429) {
    throw HubUnavailable(answer, std::chrono::seconds(std::min(
                                     number_in<uint64_t>(reply.header("retry-after")).value_or(0),
                                     kLongestPauseSeconds)));
  }
  const bool has_token = !options_->token.empty();
  const std::string sign_in = concat("set HF_TOKEN to a ", has_token ? "valid " : "", "token from ",
                                     hub, "/settings/tokens");
  if (code == "GatedRepo") {
    throw InputError("the model is gated; accept its terms at ", hub, "/", repository,
                     reply.status == 403 && has_token
                         ? " with the token's account, and let the token read gated repositories"
                         : ", and " + sign_in);
  }
  if (code == "RevisionNotFound") {
    throw InputError("the repository has no such branch, tag or commit");
  }
  if (code == "EntryNotFound") {
    throw InputError("the repository has no such file");
  }
  if (reply.status == 401 && has_token && code != "RepoNotFound") {
    throw InputError(hub, " does not accept the token; ", sign_in);
  }
  // To a stranger, the hub says 401 whether a repository is private or does not exist.
  if (reply.status == 401 || reply.status == 404) {
    throw InputError(hub, " has no such repository; if it is private, ",
                     has_token ? "the token cannot read it" : sign_in);
  }
  throw InputError(answer);
}

std::string HubClient::quotable(std::string text) const {
  constexpr size_t kLongest = 300;
  std::erase_if(text, [](unsigned char letter) { return std::isprint(letter) == 0; });
  boost::replace_all(text, options_->token, "TOKEN");
  return text.substr(0, kLongest);
}

}  // namespace weft
