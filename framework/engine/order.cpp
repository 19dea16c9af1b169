#include "framework/engine/order.h"

#include "framework/engine/adapter_choice.h"
#include "framework/engine/cache_choice.h"
#include "framework/engine/order_settings.h"
#include "framework/job/input_keys.h"
#include "framework/system/whole_file.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr Bounds<int64_t> kResultsPerRequest{1, 256};
constexpr int64_t kMostResults = 100'000;

void refuse_unused_inputs(const Settings& request, const std::string& pipeline) {
  for (const char* key : kInputKeys) {
    if (request.set_by_user(key) && !request.effective().contains(key)) {
      throw request.error(key, concat(pipeline, " cannot use this input with this model"));
    }
  }
}

FileFormat read_format(const Settings& request, const fs::path& output, const Extent& extent) {
  const auto format = format_of_file(output);
  if (!format || output.native().contains('\0')) {
    throw request.error("output", concat("expected a name that ends in ", kOutputExtensions,
                                         ", found ", output.filename()));
  }
  if (const auto reason = why_unfit(*format, extent)) {
    throw request.error("output", concat(output.filename().string(), ": ", *reason));
  }
  return *format;
}

void warn_of_idle_tiles(const Job& job, const Blueprint& blueprint, Order& order) {
  for (const char* key : {"tile_size", "tile_stride"}) {
    if (!job.vae.tiled && job.vae.table.set_by_user(key)) {
      order.warnings.push_back(concat("vae.", key, " has no effect unless vae.tiled is true"));
    }
  }
  const Extent extent = order.task->extent();
  for (const PlannedComponent& component : blueprint.components()) {
    if (component.tiles && !component.tiles->cuts({extent.height, extent.width})) {
      order.warnings.push_back(concat("vae.tiled has no effect: one tile of [",
                                      comma_list(component.tiles->size), "] covers the output"));
    }
  }
}

void warn_of_unmet_speed_ups(const Job& job, const Blueprint& blueprint, Warnings& warnings) {
  for (const auto& [key, is_on] :
       {std::pair("graphs", job.graphs), {"quantize", job.quantization != Quantization::none}}) {
    if (is_on && !blueprint.denoises()) {
      warnings.push_back(concat("model.", key, " has no effect without a transformer"));
    }
  }
  const Quantization used = drawing_component(blueprint.components()).quantization;
  if (used != Quantization::none && used != job.quantization) {
    warnings.push_back(concat("model.quantize: this device has no ",
                              quantization_name(job.quantization), " products, so it uses ",
                              quantization_name(used)));
  }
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

Order check_request(const Settings& request, const Job& job, const Blueprint& blueprint) {
  Order order{};
  order.task = blueprint.pipeline_for(request).pipeline->accept(request, order.warnings);
  const Extent extent = order.task->extent();
  const bool is_video = extent.frame_rate > 0;
  const std::string job_name = job.file.empty() ? "weft" : job.file.stem().string();
  order.output = request.get<std::string>("output", job_name + (is_video ? ".mp4" : ".png"));
  order.draw = {
      .seed = request.require<int64_t>("seed"),
      .count = request.integer(is_video ? "num_videos_per_prompt" : "num_images_per_prompt", 1,
                               kResultsPerRequest)};
  order.scheduler = blueprint.scheduler_config(request);
  const Settings cache = cache_table(request, job);
  order.adapters = choose_adapters(request, blueprint);
  refuse_unused_inputs(request, blueprint.pipeline_for(request).class_name);
  request.refuse_unknown_keys();
  order.format = read_format(request, order.output, extent);
  const Schedule schedule = order.task->schedule();
  const auto scheduler = blueprint.make_scheduler(order.scheduler, schedule, order.warnings);
  if (schedule.skipped > 0 && scheduler->timesteps().size() == schedule.sigmas.size()) {
    throw InputError(blueprint.folder().class_of("scheduler"),
                     " cannot skip the steps that a picture stands in for");
  }
  order.scheduler.refuse_unknown_keys();
  order.steps = scheduler ? std::ssize(scheduler->timesteps()) : 0;
  order.cache = choose_cache(cache, blueprint, order.steps, order.warnings);
  warn_of_idle_tiles(job, blueprint, order);
  warn_of_unmet_speed_ups(job, blueprint, order.warnings);
  order.settings = settings_of(request, order, job, blueprint);
  if (order.cache) {
    amend_settings(order, {{"cache", cache.effective()}});
  }
  return order;
}

std::unique_ptr<Scheduler> scheduler_of(const Order& order, const Blueprint& blueprint) {
  Warnings already_given;
  return blueprint.make_scheduler(order.scheduler, order.task->schedule(), already_given);
}

void choose_draw(Order& order, int64_t index) {
  order.draw.index = index;
  if (order.draw.count > 1) {
    amend_settings(order, {{kIndexKey, index}});
  }
}

std::vector<Order> take_orders(const Job& job, const Blueprint& blueprint, const Settings& base) {
  std::vector<Order> firsts;
  int64_t results = std::ssize(job.requests);  // at the least
  for (auto keys = job.requests.begin(); keys != job.requests.end() && results <= kMostResults;
       ++keys) {
    results +=
        firsts.emplace_back(check_request(base.overridden_by(*keys), job, blueprint)).draw.count -
        1;
  }
  if (results > kMostResults) {
    throw InputError("expected a job of at most ", kMostResults, " results; split it");
  }
  std::vector<Order> orders;
  for (const Order& first : firsts) {
    for (int64_t index = 0; index < first.draw.count; ++index) {
      Order& order = orders.emplace_back(first);
      choose_draw(order, index);
      if (first.draw.count > 1) {
        order.output = numbered(first.output, index + 1);
      }
    }
  }
  separate_outputs(orders);
  return orders;
}

}  // namespace weft
