#include "framework/engine/blueprint.h"

#include "framework/engine/served_requests.h"
#include "framework/hub/locate.h"
#include "framework/weights/checkpoint.h"
#include "framework/weights/random_weights.h"

namespace weft {
namespace {

at::ScalarType dtype_for(Role role, const Job& job, const Device& device) {
  if (takes_steps(role)) {
    return job.dtype.value_or(device.preferred_dtype(Role::transformer));
  }
  // A float32 job is float32 throughout. float16 is not passed on: encoders and VAEs overflow.
  const auto asked = role == Role::text_encoder ? job.text_encoder_dtype : job.vae_dtype;
  return asked.value_or(job.dtype == at::kFloat ? at::kFloat : device.preferred_dtype(role));
}

Quantization quantization_for(Role role, const Job& job, const Device& device) {
  if (!takes_steps(role) || job.quantization == Quantization::none) {
    return Quantization::none;
  }
  const Quantization offered = device.quantization_for(job.quantization);
  if (offered == Quantization::none) {
    throw InputError(
        "model.quantize: ", device.description(), " has no ", quantization_name(job.quantization),
        " products",
        device.quantization_for(Quantization::int8) == Quantization::int8 ? "; try int8" : "");
  }
  return offered;
}

void require_replayable(const Transformer& transformer, const std::string& class_name,
                        const Device& device) {
  if (!device.can_record()) {
    throw InputError("model.graphs: ", device.description(), " cannot record them");
  }
  if (!transformer.is_replayable()) {
    throw InputError("model.graphs: ", class_name, " does not say that its blocks can be replayed");
  }
}

NameTable names_of(const PlannedComponent& component, const Registry& registry) {
  const std::string& kind = component.class_name;
  return with_usual_prefixes(registry.has_planner<NameTableFactory>(kind)
                                 ? registry.planner<NameTableFactory>(kind, kind)(component.config)
                                 : NameTable(),
                             component.name, takes_steps(component.role));
}

void refuse_idle_files(const Job& job, const std::vector<ComponentUse>& uses) {
  std::vector<std::string> names(uses.size());
  std::ranges::transform(uses, names.begin(), &ComponentUse::name);
  for (const auto& [name, file] : job.files) {
    if (!std::ranges::contains(names, name)) {
      throw InputError("model.files.", name, ": the job has no such component; it has ",
                       comma_list(names));
    }
  }
}

std::unique_ptr<Component> rehearse_noting_backends(PlannedComponent& component,
                                                    const AttentionChoice& attention) {
  PlannedComponent watched = component;
  watched.attention = [&](const AttentionKind& kind) {
    auto [name, backend] = attention.choose(kind);
    component.attention_backends.insert(name);
    return backend;
  };
  return watched.rehearse();
}

}  // namespace

NamedPipeline Blueprint::make_pipeline(const std::string& class_name,
                                       const std::string& asker) const {
  return {class_name, registry_->get<PipelineFactory>(class_name, asker)(folder_)};
}

const NamedPipeline& Blueprint::pipeline_for(const Settings& request) const {
  const auto sibling = is_named_ ? std::nullopt : own_.pipeline->sibling_for(request);
  if (!sibling) {
    return own_;
  }
  if (!siblings_.contains(*sibling)) {
    siblings_.emplace(*sibling, make_pipeline(*sibling, own_.class_name));
  }
  return siblings_.at(*sibling);
}

std::vector<ComponentUse> Blueprint::uses_of(const std::vector<Settings>& requests) const {
  std::vector<ComponentUse> uses;
  for (const Settings& request : requests) {
    for (const ComponentUse& use : pipeline_for(request).pipeline->components_for(request)) {
      const auto known = std::ranges::find(uses, use.name, &ComponentUse::name);
      if (known == uses.end()) {
        uses.push_back(use);
        continue;
      }
      std::ranges::copy_if(
          use.extras, std::back_inserter(known->extras),
          [&](const std::string& extra) { return !std::ranges::contains(known->extras, extra); });
    }
  }
  return uses;
}

void Blueprint::find_weights(PlannedComponent& component, const Job& job) {
  const auto file = job.files.find(component.name);
  const bool is_single = file != job.files.end();
  std::shared_ptr<Checkpoint> checkpoint;
  try {
    component.stored_in = is_single ? local_file(file->second) : folder_.weights_of(component.name);
    component.source = checkpoint = std::make_shared<Checkpoint>(component.stored_in);
  } catch (const Postponed&) {  // it is checked when it has arrived
  } catch (const InputError&) {
    const bool is_absent = !is_single && !Checkpoint::find(folder_.path_of(component.name));
    if (missing_ == MissingWeights::refuse ||
        (missing_ == MissingWeights::make_random && !is_absent)) {
      throw;
    }
  }
  if (!checkpoint) {
    component.stored_in.clear();
    component.source = std::make_shared<RandomWeights>();
    random_components_.push_back(component.name);
  } else if (is_single) {
    checkpoint->fit(component.names, [&] { component.rehearse(); });
  }
}

Blueprint::Blueprint(const Job& job, const Registry& registry, const ChosenDevice& chosen,
                     MissingWeights missing, Phases phases)
    : folder_(job.model, registry, phases, job.controlnets),
      registry_(&registry),
      missing_(missing),
      has_real_device_(chosen.ops != nullptr),
      is_named_(job.pipeline),
      own_(job.pipeline ? make_pipeline(*job.pipeline, "model.pipeline")
                        : make_pipeline(folder_.pipeline_class(), folder_.index_file())),
      scheduler_config_(job.scheduler) {
  const Device& device = *chosen.device;
  if (drawing_component(own_.pipeline->components()).role == Role::transformer) {
    scheduler_config_ = folder_.config("scheduler").overridden_by(job.scheduler);
    make_scheduler_ =
        registry.get<SchedulerFactory>(folder_.class_of("scheduler"), folder_.index_file());
  }

  const std::vector<ComponentUse> uses =
      uses_of(job.is_served ? foreseen_requests(job) : job.requests);
  if (phases == Phases::all) {
    refuse_idle_files(job, uses);
  }
  for (const auto& [name, role, extras] : uses) {
    if (phases == Phases::decoding && role != Role::autoencoder) {
      continue;
    }
    const std::string class_name = folder_.class_of(name);
    const at::ScalarType dtype = dtype_for(role, job, device);
    const bool replays = job.graphs && role == Role::transformer;
    const AttentionChoice attention(takes_steps(role) ? job.attention : Settings(), registry,
                                    {device.type(), dtype}, class_name, replays);
    PlannedComponent component{
        .name = name,
        .class_name = class_name,
        .role = role,
        .dtype = dtype,
        .config = folder_.config(name),
        .make = registry.get<ComponentFactory>(
            class_name, role == Role::controlnet ? "model.controlnet" : folder_.index_file()),
        .source = nullptr,
        .attention = attention,
        .ops = OpChoice(registry, chosen.name, class_name),
        .extras = phases == Phases::all ? extras : std::vector<std::string>(),
        .quantization = quantization_for(role, job, device),
        .replays = replays};

    component.names = names_of(component, registry);
    find_weights(component, job);
    const auto hollow = rehearse_noting_backends(component, attention);
    if (const auto* decoder = dynamic_cast<const Decoder*>(hollow.get());
        decoder != nullptr && job.vae.tiled) {
      component.tiles = choose_tiles(job.vae, *decoder, class_name);
    }
    if (const auto* transformer = dynamic_cast<const Transformer*>(hollow.get())) {
      component.blocks = transformer->block_count();
      if (replays) {
        require_replayable(*transformer, class_name, device);
      }
    }
    components_.push_back(std::move(component));
  }
  if (job.vae.tiled &&
      std::ranges::none_of(components_, [](const auto& each) { return each.tiles.has_value(); })) {
    throw job.vae.table.error("tiled",
                              own_.class_name + " has no autoencoder that decodes in tiles");
  }
  if (phases == Phases::all && !job.controlnets.empty() && !has(Role::controlnet)) {
    throw InputError("model.controlnet: no request uses it; ", own_.class_name,
                     " needs a control_image for that, or takes none");
  }
}

}  // namespace weft
