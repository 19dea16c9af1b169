#include "framework/engine/order.h"

#include "framework/media/whole_file.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr Bounds<int64_t> kPicturesPerRequest{1, 256};

nlohmann::json describe(const Settings& request, const Order& order, const Blueprint& blueprint) {
  nlohmann::json settings = request.effective();
  settings.erase("output");
  const Extent extent = order.task->extent();
  settings.update({{"model", blueprint.folder().name()},
                   {"pipeline", blueprint.pipeline_class()},
                   {"width", extent.width},
                   {"height", extent.height},
                   {"num_frames", extent.frames},
                   {"scheduler", order.scheduler.effective()}});
  for (const PlannedComponent& component : blueprint.components()) {
    settings["dtypes"][component.name] = dtype_name(component.dtype);
  }
  return settings;
}

Order check_request(const Settings& request, const Job& job, const Blueprint& blueprint) {
  const std::string job_name = job.file.empty() ? "weft" : job.file.stem().string();
  const fs::path output = request.get<std::string>("output", job_name + ".png");
  const auto format = format_of_file(output);
  if (!format || output.native().find('\0') != std::string::npos) {
    throw request.error("output", concat("expected a name that ends in ", kOutputExtensions,
                                         ", found ", output.filename()));
  }
  Order order{.task = nullptr,
              .scheduler = blueprint.scheduler_config().overridden_by(request.table("scheduler")),
              .draw = {.seed = request.require<int64_t>("seed"),
                       .count = request.integer("num_images_per_prompt", 1, kPicturesPerRequest)},
              .output = output,
              .format = *format,
              .warnings = {},
              .settings = {}};
  order.task = blueprint.pipeline().accept(request, order.warnings);
  request.refuse_unknown_keys();
  blueprint.make_scheduler()(order.scheduler, order.task->schedule(), order.warnings);
  order.scheduler.refuse_unknown_keys();
  return order;
}

/// Numbers the outputs that an earlier order has too, so that --overwrite and --resume lose none.
void separate_outputs(std::vector<Order>& orders) {
  std::set<fs::path> named = outputs_of(orders);
  std::map<fs::path, int64_t> last_number;
  for (Order& order : orders) {
    const fs::path asked = order.output;
    if (const auto [last, is_first] = last_number.try_emplace(identity_of(asked), 0); !is_first) {
      do {
        order.output = numbered(asked, ++last->second);
      } while (!named.insert(identity_of(order.output)).second);
    }
  }
}

}  // namespace

std::set<fs::path> outputs_of(const std::vector<Order>& orders) {
  std::set<fs::path> outputs;
  for (const Order& order : orders) {
    outputs.insert(identity_of(order.output));
  }
  return outputs;
}

std::vector<Order> take_orders(const Job& job, const Blueprint& blueprint, const Settings& base) {
  std::vector<Order> orders;
  for (const Settings& keys : job.requests) {
    const Settings request = base.overridden_by(keys);
    const Order first = check_request(request, job, blueprint);
    nlohmann::json settings = describe(request, first, blueprint);
    for (int64_t index = 0; index < first.draw.count; ++index) {
      Order& order = orders.emplace_back(first);
      order.draw.index = index;
      if (first.draw.count > 1) {
        order.output = numbered(first.output, index + 1);
        settings["image_index"] = index;
      }
      order.settings = settings.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    }
  }
  separate_outputs(orders);
  return orders;
}

}  // namespace weft
