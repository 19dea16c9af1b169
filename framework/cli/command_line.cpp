#include "framework/cli/command_line.h"

#include <boost/program_options.hpp>
#include <cmath>
#include <iostream>
#include <map>

#include "framework/media/file_format.h"
#include "weft/error.h"

namespace weft {
namespace {

namespace po = boost::program_options;

constexpr const char* kUsage = R"(weft runs diffusion transformers.

  weft run JOB.toml                           make the job's pictures or videos
  weft run --model DIR --prompt TEXT -o FILE  the same, with the publisher's settings
  weft decode JOB.toml LATENTS -o FILE        decode saved latents
  weft plan JOB.toml                          choose a mesh, and predict its time and memory
  weft bench JOB.toml                         time each phase
  weft calibrate JOB.toml --min-ssim 0.93     find the fastest [cache] that keeps that quality
  weft check JOB.toml                         compare its mesh, and others, with one rank
  weft serve JOB.toml --port 8000             keep the model loaded behind OpenAI's HTTP API
  weft plugins                                list the plugins and what they register
  weft new-plugin NAME                        write a small model plugin to start from
  weft COMMAND --help                         show a command's options
  weft --version
)";

template <class T>
po::typed_value<T>* into(std::optional<T>& target, const char* name) {
  return po::value<T>()->value_name(name)->notifier([&target](const T& value) { target = value; });
}

/// A rank of a dispatcher gets its job from that.
bool takes_job(Command command) {
  return command != Command::plugins && command != Command::new_plugin && command != Command::rank;
}

po::options_description describe(Options& options) {
  po::options_description flags("Options", 100);
  auto add = flags.add_options();
  if (options.command == Command::new_plugin) {
    add("name", po::value(&options.plugin_name)->value_name("NAME"),
        "of the plugin and its new folder; --name may be left out")("help,h", "show this");
    return flags;
  }
  if (takes_job(options.command)) {
    add("job", po::value(&options.job_file)->value_name("FILE"),
        "the job file; --job may be left out");
    add("set", po::value(&options.assignments)->value_name("KEY=VALUE"),
        "override a key, such as request.seed=7");
    add("model", into(options.model, "DIR"), "a folder in diffusers' layout, or a Hugging Face id");
  }
  if (takes_job(options.command) && options.command != Command::plan && !options.is_served()) {
    add("report", po::value(&options.report)->value_name("FILE"), "write a JSON report");
  }
  if (options.command == Command::decode) {
    add("latents", po::value(&options.latents_file)->value_name("FILE"),
        "a .safetensors file that weft wrote; --latents may be left out");
  } else if (takes_job(options.command)) {
    if (!options.is_served()) {
      add("prompt", into(options.prompt, "TEXT"), "the prompt of every request");
    }
    add("ranks", into(options.ranks, "N"), "the number of processes");
  }
  if (options.command == Command::run || options.command == Command::decode) {
    add("output,o", into(options.output, "FILE"), concat("a ", kOutputExtensions, " file").c_str());
    add("overwrite", po::bool_switch(&options.overwrite), "replace outputs that exist");
  } else if (options.is_served()) {
    add("host", po::value(&options.host)->value_name("ADDRESS")->default_value(options.host),
        "where to listen; any but loopback needs an API key");
    add("port", po::value(&options.port)->value_name("N")->default_value(options.port),
        "0 takes any that is free");
    add("api-key-file", po::value(&options.api_key_file)->value_name("FILE"),
        "holds the key that clients must send; or set WEFT_API_KEY");
  } else {
    add("json", po::bool_switch(&options.json), "print JSON");
  }
  if (options.command == Command::plan) {
    add("serve", po::bool_switch(&options.plans_service),
        "plan as weft serve does, for the job's defaults");
  }
  if (options.command == Command::run) {
    add("resume", po::bool_switch(&options.resume), "skip requests whose output exists");
  }
  if (options.command == Command::bench) {
    add("repeat", po::value(&options.repeat)->value_name("N")->default_value(options.repeat),
        "timed runs of each request, after one that warms up");
  }
  if (options.command == Command::check) {
    add("meshes", po::value(&options.meshes)->value_name("N")->default_value(options.meshes),
        "the most meshes to try, the job's first");
    add("tolerance", into(options.tolerance, "X"),
        "the largest relative difference; by default 0.0001 in float32, and else 0.05");
  }
  if (options.command == Command::calibrate) {
    add("min-ssim",
        po::value(&options.min_ssim)
            ->value_name("X")
            ->default_value(options.min_ssim, concat(options.min_ssim)),
        "the quality to keep, against uncached results");
    add("samples", po::value(&options.samples)->value_name("N")->default_value(options.samples),
        "results to search on, and as many others to measure on");
    add("trials", po::value(&options.trials)->value_name("N")->default_value(options.trials),
        "the most schedules to try");
  }
  add("plugin-dir", po::value(&options.plugin_dirs)->value_name("DIR"),
      "load plugins from here too");
  add("help,h", "show this");
  return flags;
}

void check(const Options& options) {
  if (options.command == Command::decode && options.latents_file.empty()) {
    throw InputError("expected a job file or --model, and a file of latents; see weft --help");
  }
  if (takes_job(options.command) && options.job_file.empty() && !options.model) {
    throw InputError("expected a job file, or --model and --prompt; see weft --help");
  }
  if (options.resume && options.overwrite) {
    throw InputError("--resume keeps existing outputs and --overwrite replaces them; choose one");
  }
  if (options.port < 0 || options.port > UINT16_MAX) {
    throw InputError("--port: expected 0 to ", UINT16_MAX, ", found ", options.port);
  }
  if (options.repeat < 1) {
    throw InputError("--repeat: expected 1 or more, found ", options.repeat);
  }
  for (const std::string& assignment : options.assignments) {
    if (options.command == Command::calibrate && assignment.find("cache") < assignment.find('=')) {
      throw InputError("--set ", assignment, ": weft calibrate chooses the cache's keys itself");
    }
  }
  constexpr int64_t kMost = 1000;
  for (const auto& [flag, count] : {std::pair("--samples", options.samples),
                                    {"--trials", options.trials},
                                    {"--meshes", options.meshes}}) {
    if (count < 1 || count > kMost) {
      throw InputError(flag, ": expected 1 to ", kMost, ", found ", count);
    }
  }
  if (const double tolerance = options.tolerance.value_or(0);
      !std::isfinite(tolerance) || tolerance < 0) {
    throw InputError("--tolerance: expected 0 or more, found ", tolerance);
  }
  if (std::isnan(options.min_ssim) || options.min_ssim <= 0 || options.min_ssim > 1) {
    throw InputError("--min-ssim: expected above 0 and at most 1, found ", options.min_ssim);
  }
}

}  // namespace

std::optional<Options> parse_options(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) {
    throw InputError("expected a command\n", kUsage);
  }
  const std::string& word = arguments[1];
  if (word == "--help" || word == "-h" || word == "help" || word == "--version") {
    std::cout << (word == "--version" ? "weft " WEFT_SDK_VERSION "\n" : kUsage);
    return std::nullopt;
  }
  const std::map<std::string, Command> commands = {{"run", Command::run},
                                                   {"decode", Command::decode},
                                                   {"plan", Command::plan},
                                                   {"bench", Command::bench},
                                                   {"calibrate", Command::calibrate},
                                                   {"serve", Command::serve},
                                                   {"rank", Command::rank},
                                                   {"plugins", Command::plugins},
                                                   {"check", Command::check},
                                                   {"new-plugin", Command::new_plugin}};
  if (!commands.contains(word)) {
    throw InputError(
        "unknown command ", word,
        "; expected run, decode, plan, bench, calibrate, check, serve, plugins or new-plugin");
  }

  Options options;
  options.arguments = arguments;
  options.command = commands.at(word);
  const po::options_description flags = describe(options);
  po::positional_options_description positional;
  if (takes_job(options.command)) {
    positional.add("job", 1);
  }
  if (options.command == Command::decode) {
    positional.add("latents", 1);
  }
  if (options.command == Command::new_plugin) {
    positional.add("name", 1);
  }
  try {
    po::variables_map given;
    po::store(
        po::command_line_parser({arguments.begin() + 2, arguments.end()})
            .options(flags)
            .positional(positional)
            .style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing)
            .run(),
        given);
    if (given.contains("help")) {
      std::cout << kUsage << "\n" << flags;
      return std::nullopt;
    }
    po::notify(given);
  } catch (const po::error& error) {
    throw InputError(error.what(), "; see weft ", word, " --help");
  }
  if (options.command == Command::decode && options.model && options.latents_file.empty()) {
    std::swap(options.job_file, options.latents_file);  // --model stands for the job file
  }
  check(options);
  return options;
}

}  // namespace weft
