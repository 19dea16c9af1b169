#include "framework/planning/hardware.h"

#include <ATen/Parallel.h>

#include <boost/algorithm/string/predicate.hpp>
#include <format>

#include "kernels/cpu/panels.h"

namespace weft {
namespace {

// Beyond this process: the kernels that a run pages in and compiles, and its transport's threads.
constexpr int64_t kRunningBytes = int64_t{24} << 20;
// A program that embeds the engine may hold far more than a rank will.
constexpr int64_t kMostServedBytes = int64_t{512} << 20;

/// In the units of the table's keys.
struct Figures {
  const char* name;
  int64_t multiprocessors;
  double memory_gib;
  double product_tflops;
  double attention_tflops;
  double float32_share;
  double memory_gbs;
  double link_gbs;
  double network_gbs;
  double latency_us;
  double launch_us;
};

constexpr std::array<Figures, 5> kKnown = {{
    {"cpu", 1, 16, 0.48, 0.43, 0.45, 12, 2.5, 1.1, 100, 2},
    {"pcie", 108, 23, 160, 140, 0.25, 800, 20, 3, 25, 3},
    {"h100", 132, 79, 740, 630, 0.07, 2700, 350, 45, 15, 3},
    {"h200", 132, 140, 740, 630, 0.07, 3900, 350, 45, 15, 3},
    {"a100", 108, 79, 260, 210, 0.07, 1650, 230, 22, 20, 3},
}};

const Figures* named_figures(const Settings& table) {
  std::vector<std::string> names = {"auto"};
  for (const Figures& each : kKnown) {
    names.emplace_back(each.name);
  }
  const auto index = std::ranges::find(names, table.choice("name", names)) - names.begin();
  return index == 0 ? nullptr : &kKnown[index - 1];
}

/// An accelerator that is not known is taken for a card on PCIe.
Figures figures_of(const Device& device, bool computes_here) {
  const auto* known = std::ranges::find_if(kKnown, [&](const Figures& each) {
    return boost::icontains(device.description(), each.name);
  });
  Figures figures = known != kKnown.end() ? *known : kKnown[1];
  if (const int64_t bytes = computes_here ? device.available_bytes() : device.capacity_bytes();
      bytes > 0) {
    figures.memory_gib = static_cast<double>(bytes) / 0x1p30;
  }
  return figures;
}

class DescribedGpu : public Device {
 public:
  explicit DescribedGpu(std::string name) : name_(std::move(name)) {}

  at::Device open(int64_t /*rank*/) override {
    throw std::logic_error("a described GPU cannot run");
  }
  at::DeviceType type() const override { return at::kCUDA; }
  std::string description() const override { return name_; }
  at::ScalarType preferred_dtype(Role /*role*/) const override { return at::kBFloat16; }
  bool can_record() const override { return true; }
  Quantization quantization_for(Quantization asked) const override {
    return name_ == "a100" ? Quantization::int8 : asked;
  }
  int64_t peak_bytes() const override { return 0; }

 private:
  std::string name_;
};

}  // namespace

Hardware::Hardware(const Job& job, const Device& device, std::optional<int64_t> local_ranks)
    : threads(job.parallel.threads) {
  const Settings& table = job.hardware;
  const Figures* named = named_figures(table);
  const int64_t ranks = job.parallel.ranks * job.parallel.replicas;
  Figures figures = figures_of(device, (ranks == 1 && !job.is_served) || device.type() == at::kCPU);
  if (named != nullptr && named->name != std::string_view(figures.name)) {
    figures = *named;
  }
  name = figures.name;
  is_cpu = name == kKnown.front().name;
  float32_share = figures.float32_share;
  if (is_cpu && !cpu::has_bfloat16_products()) {
    figures.product_tflops *= float32_share;
    figures.attention_tflops *= std::exchange(float32_share, 1);
  }
  const auto read = [&](const char* key, double fallback, double unit) {
    const double value = table.get(key, fallback);
    if (value <= 0) {
      throw table.error(key, concat("expected a positive number, found ", value));
    }
    return value * unit;
  };
  ranks_per_machine = std::min(
      ranks, table.integer("ranks_per_machine", local_ranks.value_or(is_cpu ? 256 : 8), {1, 256}));
  cores = table.integer("cores", at::get_num_threads(), {1, 4096});
  multiprocessors = figures.multiprocessors;
  base_bytes = is_cpu && device.type() == at::kCPU ? device.peak_bytes() + kRunningBytes : 0;
  base_bytes = job.is_served ? std::min(base_bytes, kMostServedBytes) : base_bytes;
  memory_bytes = read("memory_gib", figures.memory_gib, 0x1p30);
  product_rate = read("product_tflops", figures.product_tflops, 1e12);
  attention_rate = read("attention_tflops", figures.attention_tflops, 1e12);
  memory_rate = read("memory_gbs", figures.memory_gbs, 1e9);
  link_rate = read("link_gbs", figures.link_gbs, 1e9);
  network_rate = read("network_gbs", figures.network_gbs, 1e9);
  latency = read("latency_us", figures.latency_us, 1e-6);
  launch = figures.launch_us * 1e-6;
  table.refuse_unknown_keys();
  if (!is_cpu && table.set_by_user("cores")) {
    throw table.error("cores", "only a CPU has them, and the hardware is " + name);
  }
}

double Hardware::share(int64_t working) const {
  if (!is_cpu) {
    return 1;
  }
  const int64_t neighbours = std::min(working, ranks_per_machine);
  const int64_t own = threads > 0 ? threads : std::max<int64_t>(cores / neighbours, 1);
  return std::min(static_cast<double>(own),
                  static_cast<double>(cores) / static_cast<double>(neighbours));
}

double Hardware::in_format(double rate, at::ScalarType dtype) const {
  if (dtype == at::kByte) {  // quantised rows
    return rate * (is_cpu && !cpu::has_int8_products() ? float32_share : 2);
  }
  const bool is_wide = dtype == at::kFloat || (is_cpu && dtype == at::kHalf);
  return is_wide ? rate * float32_share : rate;
}

std::unique_ptr<Device> described_device(const Job& job) {
  const Figures* named = named_figures(job.hardware);
  return named == nullptr || named == &kKnown.front() ? nullptr
                                                      : std::make_unique<DescribedGpu>(named->name);
}

}  // namespace weft
