#include "framework/engine/saved_latents.h"

#include <algorithm>

#include "framework/engine/order_settings.h"

namespace weft {
namespace {

// Settings that bore on the latents, and do not on their decoding.
constexpr std::array kOfTheLatents = {"cache", "quantize", "attention", "lora", "files"};

bool bears_on_decoding(const std::string& key) {
  return key == "seed" || key == "frame_rate" || key.starts_with("decode_");
}

/// The run's keys, under those of `given` that bear on decoding. `asked` has all of them applied.
/// The others would make a false record of the latents, and could shift the decoder's noise.
nlohmann::json amended(nlohmann::json keys, const Settings& given, const Order& asked,
                       Warnings& warnings) {
  const nlohmann::json values = nlohmann::json::parse(asked.settings);
  for (const auto& item : values.items()) {
    if (!given.set_by_user(item.key())) {
      continue;
    }
    if (bears_on_decoding(item.key())) {
      keys[item.key()] = item.value();
    } else if (keys.value(item.key(), nlohmann::json()) != item.value()) {
      warnings.push_back(item.key() + " has no effect on decoding");
    }
  }
  keys["output"] = asked.output.string();
  return keys;
}

}  // namespace

SavedLatents::SavedLatents(const std::filesystem::path& file)
    : origin_(file.string() + ": "), file_(file) {
  try {
    if (!file_.noise_state.empty()) {
      SeededNoise({}, {}).resume(file_.noise_state);
    }
  } catch (const InputError& error) {
    throw InputError(origin_, error.what());
  }
}

at::ScalarType SavedLatents::noise_dtype(const Blueprint& blueprint) const {
  const std::vector<ComponentUse> uses = blueprint.pipeline_for(recorded()).pipeline->components();
  const std::string name = drawing_component(uses).name;
  const Settings dtypes = recorded().table("dtypes");
  if (const auto dtype = read_dtype(dtypes, name)) {
    return *dtype;
  }
  throw dtypes.missing(name, "a number format");
}

std::string SavedLatents::noise_state(const Order& order) const {
  return order.draw.seed == recorded().require<int64_t>("seed") ? file_.noise_state : "";
}

Job SavedLatents::decoding_job(Job job) const {
  ParallelOptions alone;
  alone.threads = job.parallel.threads;
  job.parallel = alone;
  job.cache = {};
  job.graphs = false;
  job.offload = Offload::none;
  if (!job.vae_dtype && job.dtype != at::kFloat) {
    job.vae_dtype = read_dtype(recorded().table("dtypes"), "vae");
  }
  return job;
}

nlohmann::json SavedLatents::recorded_request(const Blueprint& blueprint,
                                              Warnings& warnings) const {
  nlohmann::json keys = file_.settings;
  recorded().table(kAskedKey);  // refuses what is not a table
  keys.update(keys.value(kAskedKey, nlohmann::json::object()));
  for (const char* key :
       {"model", "controlnet", "pipeline", "dtypes", "vae", kAskedKey, kIndexKey, "output"}) {
    keys.erase(key);
  }
  for (const char* key : kOfTheLatents) {
    keys.erase(key);
  }
  const Settings trial(keys, origin_);
  const auto task = blueprint.pipeline_for(trial).pipeline->accept(trial, warnings);
  blueprint.make_scheduler(blueprint.scheduler_config(trial), task->schedule(), warnings);
  // Every file records its size and length, even if its pipeline has no such keys.
  for (const char* key : {"width", "height", "num_frames"}) {
    if (!trial.effective().contains(key)) {
      keys.erase(key);
    }
  }
  return keys;
}

void SavedLatents::require_fit(const Order& order) const {
  const Task& task = *order.task;
  const Extent extent = task.extent();
  const Settings settings = recorded();
  for (const auto& [key, asked] : {std::pair("width", extent.width),
                                   {"height", extent.height},
                                   {"num_frames", extent.frames}}) {
    if (const auto made = settings.require<int64_t>(key); made != asked) {
      throw settings.error(key, concat("the latents were made for ", made, ", not for ", asked));
    }
  }
  SeededNoise noise({}, {});
  const Tensor expected = task.final_latents(task.initial_latents(noise)).unsqueeze(0);
  if (expected.sizes() != file_.shape()) {
    throw InputError(origin_, "tensor latents: its settings and this model imply shape ",
                     expected.sizes(), ", found ", at::IntArrayRef(file_.shape()));
  }
  file_.latents();  // their values are checked too
}

Order SavedLatents::order(const Job& job, const Blueprint& blueprint) const {
  const Settings settings = recorded();
  const std::string& expected = blueprint.pipeline_for(settings).class_name;
  if (const auto made_by = settings.require<std::string>("pipeline"); made_by != expected) {
    throw settings.error("pipeline", concat("expected the job's ", expected, ", found ", made_by));
  }
  noise_dtype(blueprint);

  Warnings of_the_run;
  const nlohmann::json keys = recorded_request(blueprint, of_the_run);
  const Settings& given = job.requests.front();
  const Order asked = check_request(Settings(keys, origin_).overridden_by(given), job, blueprint);
  require_fit(asked);
  Warnings idle;
  Order order = check_request({amended(keys, given, asked, idle), origin_}, job, blueprint);
  order.warnings.insert(order.warnings.end(), idle.begin(), idle.end());
  choose_draw(order, settings.integer(kIndexKey, 0, {0, order.draw.count - 1}));
  std::erase_if(order.warnings, [&](const std::string& warning) {
    return std::ranges::contains(of_the_run, warning);
  });

  // The new file names the model and the formats that made the latents, so it can be decoded too.
  const auto model = settings.require<std::string>("model");
  if (model != blueprint.folder().name()) {
    order.warnings.push_back(concat("the latents were made by ", model, ", and are decoded by ",
                                    blueprint.folder().name()));
  }
  nlohmann::json dtypes = file_.settings["dtypes"];
  for (const PlannedComponent& loaded : blueprint.components()) {
    dtypes.erase(loaded.name);
  }
  amend_settings(order, {{"model", model}, {"dtypes", dtypes}});
  for (const char* key : kOfTheLatents) {
    if (file_.settings.contains(key)) {
      amend_settings(order, {{key, file_.settings[key]}});
    }
  }
  return order;
}

}  // namespace weft
