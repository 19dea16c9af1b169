#include <format>
#include <iostream>

#include "framework/cli/commands.h"
#include "framework/engine/report.h"

namespace weft {
namespace {

Report list_plugins(const Registry& registry) {
  Report listing = {{"plugins", Report::array()}, {"rejected", Report::array()}};
  for (const Plugin& plugin : registry.plugins()) {
    Report registers = Report::object();
    for (const auto& [name, provider] : plugin.registrations) {
      registers[kind_of(provider)].push_back(name);
    }
    listing["plugins"].push_back(
        {{"name", plugin.name}, {"file", plugin.file.string()}, {"registers", registers}});
  }
  for (const auto& [file, reason] : registry.rejected()) {
    listing["rejected"].push_back({{"file", file.string()}, {"reason", reason}});
  }
  return listing;
}

void print_listing(const Report& listing) {
  const auto text = [](const Report& value) { return value.get<std::string>(); };
  for (const Report& plugin : listing["plugins"]) {
    std::cout << text(plugin["name"]) << "  " << text(plugin["file"]) << "\n";
    for (const auto& kind : plugin["registers"].items()) {
      std::cout << std::format("  {:19}", kind.key())
                << comma_list(kind.value().get<std::vector<std::string>>()) << "\n";
    }
  }
  for (const Report& file : listing["rejected"]) {
    std::cout << "rejected  " << text(file["file"]) << "\n  " << text(file["reason"]) << "\n";
  }
}

}  // namespace

Outcome plugins_command(const Options& options) {
  const Report listing = list_plugins(discover_plugins(options.plugin_dirs));
  if (options.json) {
    std::cout << report_text(listing);
  } else {
    print_listing(listing);
  }
  return {};
}

}  // namespace weft
