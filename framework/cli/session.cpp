#include "framework/cli/session.h"

#include "framework/cli/job_assembly.h"
#include "framework/cli/report_file.h"
#include "framework/launch/fingerprint.h"

namespace weft {
namespace {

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

Session::Session(const Options& options, Crew& crew, MissingWeights missing,
                 const SavedLatents* saved)
    : options_(&options),
      crew_(&crew),
      progress_(crew.leads(), crew.vitals()),
      received_(receive_job(options, crew)),
      registry_(discover_plugins(options.plugin_dirs)),
      chosen_(choose_device(Job(received_).device, registry_, warnings_)),
      job_(agreed_job(saved)),
      blueprint_(job_, registry_, *chosen_.device, missing,
                 saved != nullptr ? Phases::decoding : Phases::all) {
  crew.require_same("model", [&] { return model_fingerprint(blueprint_); });
  const nlohmann::json recommended = job_.file.empty() && saved == nullptr
                                         ? recommended_keys(blueprint_.pipeline())
                                         : nlohmann::json::object();
  orders_ = saved != nullptr ? std::vector{saved->order(job_, blueprint_)}
                             : take_orders(job_, blueprint_, Settings(recommended, ""));
  if (!crew.decides()) {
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

Job Session::agreed_job(const SavedLatents* saved) {
  crew_->require_same("installation", [&] {
    Fingerprint print = build_fingerprint(registry_);
    print["the device"] = c10::DeviceTypeName(chosen_.device->type(), /*lower_case=*/true);
    return print;
  });
  const Job job(agree_on_job(received_, *options_, *crew_, registry_, *chosen_.device));
  return saved != nullptr ? saved->decoding_job(job) : job;
}

Outcome Session::supervise_ranks() const {
  return crew_->supervise(job_.degrees.ranks(), options_->arguments,
                          std::chrono::seconds(job_.timeout));
}

Engine Session::load() {
  const auto start = std::chrono::steady_clock::now();
  const int64_t ranks = job_.degrees.ranks();
  Device& device = *chosen_.device;
  Seat seat = crew_->take_seat(device);
  if (job_.threads > 0) {
    seat.threads = seat.solo_threads = static_cast<int>(job_.threads);
  }
  Engine engine(
      blueprint_,
      {&device, chosen_.ops.get(), seat.processor,
       Mesh::join(job_.degrees, crew_->rank(), seat.connect), seat.threads, seat.solo_threads},
      progress_);

  const double seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  report_ = start_report(job_.degrees, device.description());
  report_["transport"] = seat.transport;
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
