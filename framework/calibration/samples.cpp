#include "framework/calibration/samples.h"

namespace weft {

Samples::Samples(const std::vector<Order>& orders) : steps_(orders.at(0).steps) {
  std::map<std::string, size_t> part_of_prompt;
  for (const Order& order : orders) {
    if (order.steps != steps_) {
      ++left_out_;
      continue;
    }
    const std::string prompt = nlohmann::json::parse(order.settings)["prompt"].dump();
    parts_[part_of_prompt.try_emplace(prompt, part_of_prompt.size() % 2).first->second].push_back(
        order);
  }
}

std::vector<Order> Samples::take(int64_t count, const std::vector<Order>& part) {
  std::vector<Order> samples;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t index =
        count < std::ssize(part) ? i * std::ssize(part) / count : i % std::ssize(part);
    Draw& draw = samples.emplace_back(part[index]).draw;
    while (!seeds_.insert(draw.seed).second) {
      draw.seed = draw.seed % std::numeric_limits<int64_t>::max() + 1;
    }
  }
  return samples;
}

}  // namespace weft
