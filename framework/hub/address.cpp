#include "framework/hub/address.h"

#include <algorithm>
#include <array>
#include <climits>
#include <optional>
#include <regex>

#include "weft/error.h"

namespace weft {
namespace {

constexpr std::array kWeightExtensions = {".safetensors", ".sft", ".gguf", ".bin",
                                          ".ckpt",        ".pt",  ".pth"};

std::optional<HubAddress> split(const std::string& id) {
  // The hub's rule for names. A slash in a revision is written %2F, except in a pull request's.
  static const std::regex form(R"((\w(?:[\w.-]{0,94}\w)?/\w(?:[\w.-]{0,94}\w)?))"
                               R"((?:@(refs/pr/\d+|[^/]+))?(?:/(.+))?)");
  std::smatch parts;
  if (id.size() > PATH_MAX || !std::regex_match(id, parts, form)) {
    return std::nullopt;
  }
  HubAddress address{
      parts[1],
      parts[2].matched ? std::regex_replace(parts[2].str(), std::regex("%2[Ff]"), "/") : "main",
      parts[3]};
  const bool is_valid = !address.repository.contains("--") && !address.repository.contains("..") &&
                        is_plain_relative(address.revision) &&
                        (address.path.empty() || is_plain_relative(address.path));
  return is_valid ? std::optional(std::move(address)) : std::nullopt;
}

}  // namespace

bool names_weights(const std::filesystem::path& name) {
  return std::ranges::contains(kWeightExtensions, name.extension());
}

bool means_hub(const std::string& text, Takes takes, const std::filesystem::path& base) {
  const auto address = split(text);
  std::error_code ignored;
  if (!address || names_weights(address->repository) ||
      std::filesystem::exists(
          std::filesystem::symlink_status(base / *std::filesystem::path(text).begin(), ignored))) {
    return false;
  }
  return address->path.empty() ? takes != Takes::file
                               : takes != Takes::repository && names_weights(address->path);
}

bool is_plain_relative(std::string_view name) {
  const std::filesystem::path path(name);
  return !name.empty() && path.is_relative() &&
         std::ranges::none_of(name, [](unsigned char letter) { return std::iscntrl(letter); }) &&
         std::ranges::none_of(path, [](const std::filesystem::path& part) {
           return part.empty() || part == "." || part == "..";
         });
}

HubAddress HubAddress::parse(const std::string& place) {
  if (auto address = split(place.substr(kHubScheme.size()))) {
    return *std::move(address);
  }
  throw InputError(place, ": expected ", kHubScheme, "OWNER/NAME[@REVISION][/PATH]");
}

}  // namespace weft
