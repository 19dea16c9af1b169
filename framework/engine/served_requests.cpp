#include "framework/engine/served_requests.h"

#include "framework/job/input_keys.h"
#include "framework/media/picture_formats.h"
#include "framework/system/child_process.h"

namespace weft {
namespace {

using nlohmann::json;

std::string blank_picture() {
  static const Descriptor file = memory_file();
  static std::once_flag written;
  std::call_once(written, [] {
    constexpr int kSide = 256;
    const std::vector<uint8_t> black(size_t{kSide} * kSide * 3);
    file.write(encode_png({black.data(), kSide, kSide}, "{}"));
  });
  return file.path();
}

/// Adds blanks for the inputs that turn out to be missing.
Order order_with(json blanks, const Settings& defaults, const Job& job,
                 const Blueprint& blueprint) {
  try {
    return check_request(Settings(blanks, "").overridden_by(defaults), job, blueprint);
  } catch (const KeyError& error) {
    if (error.kind != KeyError::Kind::missing || !std::ranges::contains(kInputKeys, error.key) ||
        blanks.contains(error.key)) {
      throw;
    }
    blanks[error.key] = blank_picture();
    return order_with(blanks, defaults, job, blueprint);
  }
}

Order sample_order(const Settings& defaults, const Job& job, const Blueprint& blueprint) {
  json blanks = {{"seed", 0}};
  if (blueprint.denoises()) {
    blanks["prompt"] = "";
  }
  try {
    return order_with(blanks, defaults, job, blueprint);
  } catch (const KeyError& error) {
    if (job.serve.inputs && error.kind == KeyError::Kind::unknown) {
      blanks["image"] = blank_picture();
      try {
        return order_with(blanks, defaults, job, blueprint);  // the key may be one for edits
      } catch (const InputError&) {                           // the first error is the one to tell
      }
    }
    throw;
  }
}

}  // namespace

std::vector<Settings> foreseen_requests(const Job& job) {
  std::vector<Settings> requests = job.requests;
  for (const std::string key : kInputKeys) {
    if (key == "control_image" ? !job.controlnets.empty() : job.serve.inputs) {
      requests.push_back(job.requests.front().overridden_by(Settings({{key, "?"}}, "")));
    }
  }
  return requests;
}

std::vector<Order> sample_orders(const Job& job, const Blueprint& blueprint, const Settings& base) {
  const Settings defaults = base.overridden_by(job.requests.front());
  std::vector<Order> orders = {sample_order(defaults, job, blueprint)};
  for (const auto& [name, tables] : job.serve.adapters) {
    const Settings choice({{kAdaptersKey, tables}}, "request.");
    try {
      orders.push_back(sample_order(defaults.overridden_by(choice), job, blueprint));
    } catch (const InputError& error) {
      throw InputError("serve.adapters.", name, ": ", error.what());
    }
  }
  return orders;
}

json lent_keys(const JobDocument& document, const json& own) {
  json request = document.tables().at("request").front();
  erase_inputs(request);
  const size_t controls = own.value("control_image", json()).size();
  for (auto item = request.begin(); item != request.end();) {
    const bool misfits =
        item.key().starts_with("control") && item->is_array() && item->size() != controls;
    item = misfits ? request.erase(item) : std::next(item);
  }
  json keys = document.tables().value("defaults", json::object());
  keys.update(request);
  return keys;
}

void require_loaded(const Settings& request, const Blueprint& blueprint) {
  const NamedPipeline& named = blueprint.pipeline_for(request);
  const std::vector<PlannedComponent>& loaded = blueprint.components();
  for (const ComponentUse& use : named.pipeline->components_for(request)) {
    const auto planned = std::ranges::find(loaded, use.name, &PlannedComponent::name);
    const auto is_loaded = [&](const std::string& extra) {
      return std::ranges::contains(planned->extras, extra);
    };
    if (planned == loaded.end() || !std::ranges::all_of(use.extras, is_loaded)) {
      throw InputError(named.class_name, " needs a part of ", use.name,
                       " that is not loaded, as serve.inputs is false");
    }
  }
}

}  // namespace weft
