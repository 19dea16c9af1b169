#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft {

enum class Command : std::uint8_t {
  run,
  decode,
  plan,
  bench,
  calibrate,
  check,
  serve,
  rank,
  plugins,
  new_plugin
};

/// What a session is to do: the command line, or what the C++ API puts in its place.
struct Options {
  /// Whether requests come later: to `weft serve` or the C++ API, and to the ranks of either.
  bool is_served() const {
    return command == Command::serve || command == Command::rank || plans_service;
  }

  std::vector<std::string> arguments;  // as given, with the program's name
  Command command = Command::run;
  std::vector<std::string> plugin_dirs;
  bool json = false;
  bool plans_service = false;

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
  std::optional<double> tolerance;
  int64_t meshes = 6;
  std::string plugin_name;
  std::string host = "127.0.0.1";
  int64_t port = 8000;
  std::string api_key_file;
};

}  // namespace weft
