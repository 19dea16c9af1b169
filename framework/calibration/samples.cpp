#include "framework/calibration/samples.h"

namespace weft {

Samples::Samples(const std::vector<Order>& orders) : steps_(orders.at(0).task->schedule().steps()) {
  std::set<std::string> known;
  for (const Order& order : orders) {
    if (order.task->schedule().steps() != steps_) {
      ++left_out_;
    } else if (known.insert(nlohmann::json::parse(order.settings)["prompt"].dump()).second) {
      prompts_.push_back(order);
    }
  }
}

std::vector<Order> Samples::take(int64_t count, size_t first) {
  std::vector<Order> samples;
  for (size_t next = first; std::ssize(samples) < count;
       next = next + 2 < prompts_.size() ? next + 2 : first) {
    Draw& draw = samples.emplace_back(prompts_[next]).draw;
    while (!seeds_.insert(draw.seed).second) {
      draw.seed = draw.seed % std::numeric_limits<int64_t>::max() + 1;
    }
  }
  return samples;
}

}  // namespace weft
