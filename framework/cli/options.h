#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft {

enum class Command : std::uint8_t { run, decode, plan, bench, calibrate, plugins };

struct Options {
  std::vector<std::string> arguments;  // as given, with the program's name
  Command command = Command::run;
  std::vector<std::string> plugin_dirs;
  bool json = false;

  std::string job_file;
  std::string latents_file;
  std::vector<std::string> assignments;
  std::optional<std::string> model;
  std::optional<std::string> prompt;
  std::optional<std::string> output;
  std::optional<int64_t> ranks;
  std::string report;

  bool overwrite = false;
  bool resume = false;
  int64_t repeat = 3;
  double min_ssim = 0.93;
  int64_t samples = 4;
  int64_t trials = 60;
};

/// Returns nothing once it has printed the help or the version. Throws an InputError on bad usage.
std::optional<Options> parse_options(const std::vector<std::string>& arguments);

}  // namespace weft
