#include "framework/cli/session.h"

#include <ATen/Parallel.h>

#include "framework/cli/interrupt.h"
#include "framework/cli/report_file.h"
#include "framework/plugins/shared_library.h"

namespace weft {
namespace {

constexpr const char* kSavedJob = "job.cbor";

JobDocument assemble_job(const Options& options) {
  JobDocument document =
      options.job_file.empty() ? JobDocument() : JobDocument::from_toml(options.job_file);
  const auto set_if_given = [&](const std::string& key, const auto& value) {
    if (value) {
      document.set(key, *value);
    }
  };
  set_if_given("model.path", options.model);
  set_if_given("request.prompt", options.prompt);
  set_if_given("request.output", options.output);
  set_if_given("parallel.ranks", options.ranks);
  for (const std::string& assignment : options.assignments) {
    document.set(assignment);
  }
  document.choose_seeds();
  return document;
}

}  // namespace

Session::Session(const Options& options, MissingWeights missing)
    : options_(&options),
      rendezvous_(Supervisor::own_rendezvous()),
      progress_(leads()),
      document_(rendezvous_ ? JobDocument::restore(rendezvous_->folder / kSavedJob)
                            : assemble_job(options)),
      job_(document_),
      registry_(discover_plugins(options.plugin_dirs)),
      chosen_(choose_device(job_.device, registry_, warnings_)),
      blueprint_(job_, registry_, *chosen_.device, missing) {
  const auto recommended = job_.file.empty() ? blueprint_.pipeline().recommended_settings()
                                             : std::map<std::string, double>();
  orders_ = take_orders(job_, blueprint_, Settings(nlohmann::json(recommended), ""));
  if (!is_original()) {
    return;
  }
  if (!options.report.empty()) {
    check_report_file(options.report, orders_);
  }
  for (const auto& [file, reason] : registry_.rejected()) {
    warnings_.push_back(concat(file.string(), " was rejected: ", reason));
  }
  for (const std::string& warning : warnings_) {
    progress_.note("warning: " + warning);
  }
  if (!recommended.empty()) {
    const auto used = nlohmann::json::parse(orders_.front().settings);
    std::vector<std::string> lines;
    lines.reserve(recommended.size());
    for (const auto& [key, value] : recommended) {
      lines.push_back(concat(key, " = ", used.value(key, value)));
    }
    progress_.note("settings: " + comma_list(lines));
  }
}

Outcome Session::supervise_ranks() const {
  Supervisor supervisor;
  document_.save(supervisor.folder() / kSavedJob);
  return supervisor.run(job_.degrees.ranks(), options_->arguments, interrupt_requested);
}

Engine Session::load() {
  const auto start = std::chrono::steady_clock::now();
  const int64_t ranks = job_.degrees.ranks();
  const auto asked = static_cast<int>(job_.threads);
  const int solo_threads = asked > 0 ? asked : at::get_num_threads();
  const int threads = asked > 0 ? asked : std::max(1, solo_threads / static_cast<int>(ranks));

  Device& device = *chosen_.device;
  const at::Device processor = device.open(rendezvous_ ? rendezvous_->rank : 0);
  const Transport transport{processor,
                            device.supports_nccl(ranks) ? library_folder() / "nccl.so" : ""};
  Mesh mesh = rendezvous_ ? Mesh::join(job_.degrees, *rendezvous_, transport) : Mesh();
  Engine engine(blueprint_,
                {&device, chosen_.ops.get(), processor, std::move(mesh), threads, solo_threads},
                progress_);

  const double seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  report_ = start_report(job_.degrees, device.description());
  report_["load_seconds"] = seconds;
  for (const PlannedComponent& component : blueprint_.components()) {
    report_["dtypes"][component.name] = dtype_name(component.dtype);
  }
  progress_.note(concat("loaded ", blueprint_.folder().name(), " in ", duration_text(seconds),
                        " on ", device.description(),
                        ranks > 1 ? concat(", ", ranks, " ranks: ulysses ", job_.degrees.ulysses,
                                           ", tensor ", job_.degrees.tensor)
                                  : ""));
  return engine;
}

void Session::finish_report(const Engine& engine) {
  report_["ranks"] = report_ranks(engine.usage());
  if (leads() && !options_->report.empty()) {
    write_report_file(options_->report, report_);
  }
}

}  // namespace weft
