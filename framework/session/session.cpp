#include "framework/session/session.h"

#include "framework/engine/served_requests.h"
#include "framework/job/input_keys.h"
#include "framework/launch/fingerprint.h"
#include "framework/session/delivery.h"
#include "framework/session/job_assembly.h"
#include "framework/session/report_file.h"
#include "framework/system/text.h"

namespace weft {
namespace {

nlohmann::json recommended_keys(const Blueprint& blueprint, const Settings& request) {
  const Pipeline& pipeline = *blueprint.pipeline_for(request).pipeline;
  nlohmann::json keys = pipeline.recommended_settings();
  keys.update(nlohmann::json(pipeline.recommended_texts()));
  const auto is_given = [&](const char* key) { return request.set_by_user(key); };
  if (is_given(kConditionsKey) || std::ranges::any_of(kInputKeys, is_given)) {  // its shape decides
    keys.erase("width");
    keys.erase("height");
  }
  if (is_given("latents")) {
    keys.erase("num_frames");
  }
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

ChosenDevice device_for(Command command, const Job& job, Registry& registry, Warnings& warnings) {
  auto described = command == Command::plan ? described_device(job) : nullptr;
  return described ? ChosenDevice{"", std::move(described), nullptr}
                   : choose_device(job.device, registry, warnings);
}

Phases phases_for(const SavedLatents* saved) {
  return saved != nullptr ? Phases::decoding : Phases::all;
}

}  // namespace

Session::Session(const Options& options, Crew& crew, MissingWeights missing,
                 const SavedLatents* saved)
    : options_(&options),
      crew_(&crew),
      progress_(crew.leads() && options.command != Command::rank, crew.vitals()),
      received_(receive_job(options, crew)),
      registry_(discover_plugins(options.plugin_dirs)),
      chosen_(device_for(options.command, Job(received_), registry_, warnings_)),
      job_(agreed_job(saved)),
      fetching_(received_.names_hub(), options.command, crew, progress_,
                [&] { rehearse(missing, saved); }),
      blueprint_(job_, registry_, chosen_, missing, phases_for(saved)) {
  crew.require_same("model", [&] { return model_fingerprint(blueprint_); });
  crew.form_replicas(job_.parallel.ranks);
  const nlohmann::json recommended = recommended_for(blueprint_, job_.requests.front());
  orders_ = orders_for(blueprint_, saved);
  crew.require_same("adapters", [&] { return adapters_fingerprint(blueprint_); });
  layout_ = lay_out(agreed_arrangement());
  if (job_.graphs && layout_->fsdp && layout_->degrees.ranks() > layout_->degrees.tensor) {
    throw InputError(
        "model.graphs: parallel.fsdp gathers weights across blocks, which a graph cannot hold");
  }
  if (!crew.decides()) {
    return;
  }
  if (!options.report.empty()) {
    check_report_file(options.report, orders_);
  }
  for (const auto& [file, reason] : registry_.rejected()) {
    warnings_.push_back(concat(file.string(), " was rejected: ", reason));
  }
  for (const std::string& name : blueprint_.random_components()) {
    if (job_.files.contains(name)) {
      warnings_.push_back(concat("model.files.", name,
                                 " is not here, so its weights are assumed not to be quantised"));
    }
  }
  std::ranges::copy(idle_keys(job_.parallel, *layout_, blueprint_), std::back_inserter(warnings_));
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
  Job job(agree_on_job(received_, *options_, *crew_));
  job.is_served = options_->is_served();
  const Command command = options_->command;
  if (command != Command::run && command != Command::plan && !job.is_served &&
      std::exchange(job.parallel.replicas, 1) > 1 && saved == nullptr) {
    warnings_.push_back("parallel.replicas has no effect on weft " + options_->arguments[1]);
  }
  return saved != nullptr ? saved->decoding_job(job) : job;
}

nlohmann::json Session::recommended_for(const Blueprint& blueprint, const Settings& request) const {
  return job_.file.empty() && options_->command != Command::decode
             ? recommended_keys(blueprint, request)
             : nlohmann::json::object();
}

Order Session::order_for(const nlohmann::json& keys) const {
  for (nlohmann::json defaults = lent_keys(received_, keys);;) {
    const Settings own = Settings(defaults, "defaults.").overridden_by(Settings(keys, ""));
    const Settings request = Settings(recommended_for(blueprint_, own), "").overridden_by(own);
    try {
      Order order = check_request(request, job_, blueprint_);
      require_loaded(request, blueprint_);
      return order;
    } catch (const KeyError& error) {
      // A default such as `strength` may be for another pipeline. The sample has ruled out typos.
      if (error.kind != KeyError::Kind::unknown || error.origin != "defaults." ||
          defaults.erase(error.key) == 0) {
        throw;
      }
    }
  }
}

std::optional<std::string> Session::shortage_for(const Order& order) const {
  Job settled = job_;
  settled.parallel.degrees = layout_->degrees;
  settled.parallel.fsdp = layout_->fsdp;
  settled.parallel.modules = layout_->modules;
  settled.offload = layout_->offload;
  const std::vector<Order> orders = {order};
  Observer quiet;
  Warnings already_given;
  Planner planner(settled, blueprint_, registry_, planner_->hardware(), orders, quiet);
  planner.choose(already_given);
  return planner.shortage();
}

std::vector<Order> Session::orders_for(const Blueprint& blueprint,
                                       const SavedLatents* saved) const {
  if (saved != nullptr) {
    return {saved->order(job_, blueprint)};
  }
  nlohmann::json base = recommended_for(blueprint, job_.requests.front());
  if (job_.is_served) {
    return sample_orders(job_, blueprint, Settings(base, ""));
  }
  if (options_->command == Command::plan && blueprint.denoises()) {
    base["prompt"] = "";  // a plan needs none
  }
  return take_orders(job_, blueprint, Settings(base, ""));
}

void Session::rehearse(MissingWeights missing, const SavedLatents* saved) const {
  const Blueprint sketch(job_, registry_, chosen_, missing, phases_for(saved));
  const std::vector<Order> orders = orders_for(sketch, saved);
  const Command command = options_->command;
  if (crew_->decides() && !options_->resume &&
      (command == Command::run || command == Command::decode)) {
    check_outputs(orders);
  }
}

Arrangement Session::agreed_arrangement() {
  const Hardware hardware(job_, *chosen_.device, crew_->ranks_on_machine());
  if (options_->command == Command::decode) {
    return {};
  }
  const nlohmann::json decision = crew_->follow("arrangement", [&] {
    Planner& planner = planner_.emplace(job_, blueprint_, registry_, hardware, orders_, progress_);
    const Arrangement chosen = planner.choose(warnings_);
    if (const auto shortage = planner.shortage()) {
      if (options_->command != Command::plan) {
        throw InputError(*shortage);
      }
      warnings_.push_back(*shortage);
    } else if (!job_.offload && chosen.offload != Offload::none) {
      progress_.note(concat("model.offload is \"", offload_name(chosen.offload), "\", to fit the ",
                            size_text(hardware.memory_bytes), " that there is"));
    }
    return nlohmann::json{{"parallel", keys_of(chosen)}, {"offload", chosen.offload}};
  });
  Arrangement arrangement = arrangement_of(decision["parallel"]);
  arrangement.offload = decision["offload"];
  return arrangement;
}

void Session::note_warnings_of_orders() {
  std::set<std::string> noted;
  for (const Order& order : orders_) {
    for (const std::string& warning : order.warnings) {
      if (noted.insert(warning).second) {
        progress_.note("warning: " + warning);
      }
    }
  }
}

Outcome Session::supervise_ranks() const {
  return crew_->supervise(job_.parallel.ranks * job_.parallel.replicas, options_->arguments,
                          std::chrono::seconds(job_.parallel.timeout));
}

std::string Session::place_text() const {
  const int64_t ranks = layout_->degrees.ranks();
  return device().description() +
         (ranks > 1 ? concat(", ", ranks, " ranks: ", layout_->text()) : "");
}

const Seat& Session::seat() {
  if (!seat_) {
    seat_ = crew_->take_seat(device());
    if (job_.parallel.threads > 0) {
      seat_->threads = seat_->solo_threads = static_cast<int>(job_.parallel.threads);
    }
  }
  return *seat_;
}

Engine Session::load_other(const Layout& layout, const std::string& name, Observer& observer) {
  const Seat& own = seat();
  const bool alone = layout.degrees.ranks() == 1;
  if (job_.graphs && !alone && own.transport == "gloo") {
    throw InputError("model.graphs: these ranks talk through the host, which a graph cannot hold");
  }
  const auto connect = [name, connect = own.connect](Members members, int64_t place) {
    members.lane += name;
    return connect(members, place);
  };
  const bool records = layout.offload != Offload::blocks;
  const Site site{chosen_.ops.get(), own.processor,
                  Mesh(layout.degrees, alone ? 0 : crew_->mesh_rank(), connect),
                  overlap_pieces(job_.parallel, own.processor.is_cpu()),
                  records ? &device() : nullptr};
  return {blueprint_, layout, {&device(), site, own.threads, own.solo_threads}, observer};
}

Engine Session::load() {
  if (crew_->mesh_rank() == 0 && (crew_->replicas() > 1 || job_.is_served)) {
    progress_.speak_among_others(crew_->replicas() > 1 ? concat("replica ", crew_->replica(), ": ")
                                                       : "");
  }
  const auto start = std::chrono::steady_clock::now();
  Engine engine = load_other(*layout_, "", progress_);

  const double seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  report_ = start_report(*layout_, device().description());
  report_["transport"] = seat().transport;
  report_["load_seconds"] = seconds;
  for (const PlannedComponent& component : blueprint_.components()) {
    report_["dtypes"][component.name] = dtype_name(component.dtype);
    if (component.quantization != Quantization::none) {
      report_["quantize"] = quantization_name(component.quantization);
    }
  }
  progress_.note(
      concat(layout_->offload == Offload::none
                 ? concat("loaded ", blueprint_.folder().name(), " in ", duration_text(seconds))
                 : concat("the parts of ", blueprint_.folder().name(), " are loaded as they run"),
             " on ", place_text()));
  return engine;
}

void Session::finish_report(const Engine& engine) {
  report_["ranks"] = report_ranks(engine.usage());
  if (crew_->replicas() > 1) {
    report_ = join_replicas(
        crew_->collect("reports", crew_->mesh_rank() == 0 ? report_text(report_) : ""));
  }
  if (leads() && !options_->report.empty()) {
    write_report_file(options_->report, report_);
  }
}

}  // namespace weft
