#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// What lib/weft/hub.so offers. It is loaded on demand, as libcurl brings thirty libraries along.
namespace weft {

/// Called now and then during long work, which it ends by throwing.
using Poll = std::function<void()>;
/// Takes the next bytes of a successful reply.
using Receiver = std::function<void(int status, std::string_view bytes)>;

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;
  Receiver receive;               // without one, only the reply's headers are asked for
  std::chrono::seconds patience;  // for a connection, and for a transfer that has stalled
  std::string certificate_file;   // empty for the system's
  std::string certificate_folder;
  Poll poll;
};

struct HttpReply {
  /// Empty if it is absent. The name is in lower case.
  std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }

  int status = 0;
  std::map<std::string, std::string> headers;
  std::string redirect;  // a whole URL, which has not been followed
  std::string failure;   // why the exchange broke off, if it did
};

struct HubTransport {
  HttpReply (*send)(const HttpRequest& request);
  /// The "SHA1" or "SHA256" of `prefix` and then the file, in hexadecimal.
  std::string (*digest)(const char* algorithm, std::string_view prefix,
                        const std::filesystem::path& file, const Poll& poll);
};

const HubTransport& hub_transport();

}  // namespace weft
