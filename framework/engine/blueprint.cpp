#include "framework/engine/blueprint.h"

#include "framework/engine/attention_choice.h"
#include "framework/weights/checkpoint.h"
#include "framework/weights/random_weights.h"

namespace weft {
namespace {

at::ScalarType dtype_for(Role role, const Job& job, const Device& device) {
  if (takes_steps(role)) {
    return job.dtype.value_or(device.preferred_dtype(Role::transformer));
  }
  // A float32 job is float32 throughout. float16 is not passed on: T5 and VAEs overflow in it.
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

/// Null if random weights are to stand in.
std::shared_ptr<TensorSource> open_checkpoint(const std::filesystem::path& folder,
                                              MissingWeights missing) {
  try {
    return std::make_shared<Checkpoint>(folder);
  } catch (const InputError&) {
    if (missing == MissingWeights::refuse ||
        (missing == MissingWeights::make_random && Checkpoint::find(folder))) {
      throw;
    }
    return nullptr;
  }
}

}  // namespace

std::unique_ptr<Component> PlannedComponent::rehearse(const TpPlan& plan, int64_t degree) const {
  static const Ops plain;
  ShardLoader loader(*source, plain, {at::kMeta, dtype}, {{plan, Group(0, degree)}}, attention);
  loader.want(extras);
  auto hollow = make(config, Weights(loader));
  loader.finish();
  if (quantization != Quantization::none && !loader.has_blocks()) {
    throw InputError("model.quantize: ", class_name,
                     " has no linear layer in a numbered block, such as blocks.0");
  }
  return hollow;
}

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
          [&](const std::string& extra) { return std::ranges::count(known->extras, extra) == 0; });
    }
  }
  return uses;
}

Blueprint::Blueprint(const Job& job, const Registry& registry, const Device& device,
                     MissingWeights missing, Phases phases)
    : folder_(job.model, registry, phases, job.controlnets),
      registry_(&registry),
      is_named_(job.pipeline),
      own_(job.pipeline ? make_pipeline(*job.pipeline, "model.pipeline")
                        : make_pipeline(folder_.pipeline_class(), folder_.index_file())),
      scheduler_config_(job.scheduler) {
  if (drawing_component(own_.pipeline->components()).role == Role::transformer) {
    scheduler_config_ = folder_.config("scheduler").overridden_by(job.scheduler);
    make_scheduler_ =
        registry.get<SchedulerFactory>(folder_.class_of("scheduler"), folder_.index_file());
  }

  for (const auto& [name, role, extras] : uses_of(job.requests)) {
    if (phases == Phases::decoding && role != Role::autoencoder) {
      continue;
    }
    const std::string class_name = folder_.class_of(name);
    const at::ScalarType dtype = dtype_for(role, job, device);
    const bool replays = job.graphs && role == Role::transformer;
    PlannedComponent component{
        .name = name,
        .class_name = class_name,
        .role = role,
        .dtype = dtype,
        .config = folder_.config(name),
        .make = registry.get<ComponentFactory>(
            class_name, role == Role::controlnet ? "model.controlnet" : folder_.index_file()),
        .source = open_checkpoint(folder_.path_of(name), missing),
        .attention = attention_chooser(takes_steps(role) ? job.attention : Settings(), registry,
                                       {device.type(), dtype}, replays),
        .extras = phases == Phases::all ? extras : std::vector<std::string>(),
        .quantization = quantization_for(role, job, device),
        .replays = replays};

    if (!component.source) {
      component.source = std::make_shared<RandomWeights>();
      random_components_.push_back(name);
    }
    const auto hollow = component.rehearse();
    if (role == Role::autoencoder && job.vae.tiled &&
        (name == "vae" || dynamic_cast<const Decoder*>(hollow.get()) != nullptr)) {
      component.tiles = choose_tiles(job.vae, *hollow, class_name);
    }
    if (const auto* transformer = dynamic_cast<const Transformer*>(hollow.get())) {
      component.blocks = transformer->block_count();
      if (replays) {
        require_replayable(*transformer, class_name, device);
      }
    }
    components_.push_back(std::move(component));
  }
  if (phases == Phases::all && !job.controlnets.empty() && !has(Role::controlnet)) {
    throw InputError("model.controlnet: no request uses it; ", own_.class_name,
                     " needs a control_image for that, or takes none");
  }
}

}  // namespace weft
