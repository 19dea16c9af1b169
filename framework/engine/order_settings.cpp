#include "framework/engine/order_settings.h"

#include "framework/engine/adapter_choice.h"
#include "framework/job/input_keys.h"
#include "framework/system/text.h"

namespace weft {

std::string settings_of(const Settings& request, const Order& order, const Job& job,
                        const Blueprint& blueprint) {
  nlohmann::json settings = request.effective();
  settings.erase("output");
  settings.erase(kAdaptersKey);
  if (!order.adapters.empty()) {
    settings[kAdaptersKey] = describe_adapters(order.adapters);
  }
  visit_inputs(settings, [](std::string& path) { path = std::filesystem::path(path).filename(); });
  const Extent extent = order.task->extent();
  for (const auto& [key, made] : {std::pair("width", extent.width),
                                  {"height", extent.height},
                                  {"num_frames", extent.frames}}) {
    if (settings.value(key, made) != made) {
      settings[kAskedKey][key] = settings[key];
    }
    settings[key] = made;
  }
  settings.update({{"model", blueprint.folder().name()},
                   {"pipeline", blueprint.pipeline_for(request).class_name},
                   {"scheduler", order.scheduler.effective()}});
  for (const ComponentUse& use : blueprint.pipeline_for(request).pipeline->components()) {
    if (use.role == Role::controlnet) {
      settings["controlnet"].push_back(blueprint.folder().name(use.name));
    }
  }
  for (const PlannedComponent& component : blueprint.components()) {
    settings["dtypes"][component.name] = dtype_name(component.dtype);
    if (component.quantization != Quantization::none) {
      settings["quantize"] = quantization_name(component.quantization);
    }
    if (job.files.contains(component.name)) {
      settings["files"][component.name] =
          std::filesystem::path(job.files.at(component.name)).filename();
    }
    if (component.tiles) {
      settings["vae"] = {{"tiled", true},
                         {"tile_size", component.tiles->size},
                         {"tile_stride", component.tiles->stride}};
    }
  }
  if (job.attention.effective().value("backend", "auto") != "auto") {
    settings["attention"] = job.attention.effective();
  }
  return json_text(settings);
}

void amend_settings(Order& order, const nlohmann::json& changes) {
  nlohmann::json settings = nlohmann::json::parse(order.settings);
  settings.update(changes, /*merge_objects=*/true);
  order.settings = json_text(settings);
}

}  // namespace weft
