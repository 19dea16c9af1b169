#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

// A place is where a job says that something lies: a path, or an address on the Hugging Face hub.
namespace weft {

/// Marks an id, so that it stays one wherever the job is read again.
inline constexpr std::string_view kHubScheme = "hf://";

inline bool is_on_hub(std::string_view place) { return place.starts_with(kHubScheme); }

/// Whether the name's extension is that of a file of weights, in any format.
bool names_weights(const std::filesystem::path& name);

/// What a key takes from the hub.
enum class Takes : std::uint8_t { repository, file, either };

/// Whether the text is shaped like an id of that kind, and its owner is nothing in `base`.
bool means_hub(const std::string& text, Takes takes, const std::filesystem::path& base);

/// Whether a name in a repository stays inside any folder that it is appended to.
bool is_plain_relative(std::string_view name);

/// hf://OWNER/NAME[@REVISION][/PATH]
struct HubAddress {
  /// Throws an InputError if the place has another form.
  static HubAddress parse(const std::string& place);

  /// The last name in it, without the revision.
  std::string name() const {
    return std::filesystem::path(path.empty() ? repository : path).filename();
  }

  std::string repository;
  std::string revision;
  std::string path;  // empty for the whole repository
};

}  // namespace weft
