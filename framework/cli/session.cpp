#include "framework/cli/session.h"

#include <ATen/Parallel.h>

#include <fstream>

#include "framework/cli/interrupt.h"
#include "framework/cli/report_file.h"
#include "framework/plugins/shared_library.h"
#include "weft/files.h"

namespace weft {
namespace {

constexpr const char* kSavedJob = "job.cbor";
constexpr const char* kAdvice = "advice";

JobDocument assemble_job(const Options& options) {
  JobDocument document =
      options.job_file.empty() ? JobDocument() : JobDocument::from_toml(options.job_file);
  const bool decodes = options.command == Command::decode;
  if (decodes) {
    document.drop_requests();  // the latents bring their own
  }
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
  if (!decodes) {
    document.choose_seeds();
  }
  return document;
}

nlohmann::json recommended_keys(const Pipeline& pipeline) {
  nlohmann::json keys = pipeline.recommended_settings();
  keys.update(nlohmann::json(pipeline.recommended_texts()));
  return keys;
}

/// The values that an order has for the recommended keys.
std::string settings_line(const nlohmann::json& recommended, const Order& order) {
  const auto used = nlohmann::json::parse(order.settings);
  std::vector<std::string> parts;
  for (const auto& item : recommended.items()) {
    const nlohmann::json value = used.value(item.key(), item.value());
    parts.push_back(
        concat(item.key(), " = ", value.is_number() ? concat(value.get<double>()) : value.dump()));
  }
  return "settings: " + comma_list(parts);
}

}  // namespace

Session::Session(const Options& options, MissingWeights missing, const SavedLatents* saved)
    : options_(&options),
      rendezvous_(Supervisor::own_rendezvous()),
      progress_(leads()),
      document_(rendezvous_ ? JobDocument::restore(rendezvous_->folder / kSavedJob)
                            : assemble_job(options)),
      job_(saved != nullptr ? saved->decoding_job(Job(document_)) : Job(document_)),
      registry_(discover_plugins(options.plugin_dirs)),
      chosen_(choose_device(job_.device, registry_, warnings_)),
      blueprint_(job_, registry_, *chosen_.device, missing,
                 saved != nullptr ? Phases::decoding : Phases::all) {
  const nlohmann::json recommended = job_.file.empty() && saved == nullptr
                                         ? recommended_keys(blueprint_.pipeline())
                                         : nlohmann::json::object();
  orders_ = saved != nullptr ? std::vector{saved->order(job_, blueprint_)}
                             : take_orders(job_, blueprint_, Settings(recommended, ""));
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
    progress_.note(settings_line(recommended, orders_.front()));
  }
}

Outcome Session::supervise_ranks() const {
  Supervisor supervisor;
  document_.save(supervisor.folder() / kSavedJob);
  std::ofstream(supervisor.folder() / kAdvice).close();
  Outcome outcome = supervisor.run(job_.degrees.ranks(), options_->arguments, interrupt_requested);
  if (const std::string advice = read_file(supervisor.folder() / kAdvice);
      !outcome.message.ends_with(advice)) {
    outcome.message += advice;
  }
  return outcome;
}

void Session::leave_advice(const std::string& advice) const {
  if (rendezvous_) {
    std::ofstream(rendezvous_->folder / kAdvice) << advice;
  }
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
  Mesh mesh = rendezvous_ ? Mesh::join(job_.degrees, rendezvous_->rank,
                                       connector_for(*rendezvous_, transport))
                          : Mesh();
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
