#include "framework/caching/db_cache.h"

#include <ATen/ops/stack.h>

#include "framework/caching/taylor_series.h"

namespace weft {
namespace {

constexpr Bounds<int64_t> kCounts{0, 1 << 24};
constexpr Bounds<int64_t> kTaylorOrders{0, 8};

int64_t read_limit(const Settings& table, const std::string& key) {
  return table.find<int64_t>(key) ? table.integer(key, 0, kCounts) : kCounts.max;
}

std::vector<bool> read_mask(const Settings& table) {
  std::vector<bool> skips;
  for (const int64_t item :
       table.find<std::vector<int64_t>>("mask").value_or(std::vector<int64_t>())) {
    if (item != 0 && item != 1) {
      throw table.error("mask",
                        concat("expected 1 to compute a step or 0 to skip it, found ", item));
    }
    skips.push_back(item == 0);
  }
  return skips;
}

struct CacheKeys {
  explicit CacheKeys(const Settings& table)
      : kept{table.integer("first_blocks", 8, kCounts), table.integer("last_blocks", 0, kCounts)},
        taylor_order(table.integer("taylor_order", 0, kTaylorOrders)),
        fixed_skips(read_mask(table)),
        threshold(table.get("threshold", 0.08)),
        warmup_steps(table.integer("warmup_steps", 8, kCounts)),
        max_skips(read_limit(table, "max_skips")),
        max_consecutive_skips(read_limit(table, "max_consecutive_skips")) {
    if (threshold < 0) {
      throw table.error("threshold", concat("expected 0 or more, found ", threshold));
    }
  }

  KeptBlocks kept;
  int64_t taylor_order;
  std::vector<bool> fixed_skips;
  // Without those:
  double threshold;
  int64_t warmup_steps;
  int64_t max_skips;
  int64_t max_consecutive_skips;
};

/// What some blocks add to a stream.
class Residual {
 public:
  void open(const Tensor& stream) {
    // The difference of two float16 values may overflow.
    const bool widens = stream.defined() && stream.scalar_type() == at::kHalf;
    before_ = stream.defined()
                  ? stream.to(widens ? at::kFloat : stream.scalar_type(), false, /*copy=*/true)
                  : stream;
  }

  Tensor close(const Tensor& stream) {
    TORCH_CHECK(before_.defined() && before_.sizes() == stream.sizes(),
                "dbcache cannot skip blocks that change the shape of their tokens");
    return std::exchange(before_, {}).neg_().add_(stream);
  }

 private:
  Tensor before_;
};

/// One stream's share of the middle blocks.
class Middle {
 public:
  explicit Middle(int64_t taylor_order) : series_(taylor_order) {}

  void enter(const Tensor& stream) { residual_.open(stream); }
  void leave(const Tensor& stream, int64_t step) {
    if (stream.defined()) {
      series_.record(step, residual_.close(stream));
    }
  }
  void stand_in(const Tensor& stream, int64_t step) const { series_.add_to(stream, step); }

 private:
  Residual residual_;
  TaylorSeries series_;
};

class State : public StepCache {
 public:
  explicit State(const CacheKeys& options)
      : options_(&options), main_(options.taylor_order), context_(options.taylor_order) {}

  void begin(const Tokens& embedded) override {
    if (options_->fixed_skips.empty()) {
      probe_.open(embedded.main);
    }
  }

  bool skips(const Tokens& tokens, const TokenSum& sum) override {
    const bool skip = options_->fixed_skips.empty()
                          ? is_like_reference(probe_.close(tokens.main), sum)
                          : steps_ > 0 && options_->fixed_skips.at(tokens.step);
    ++steps_;
    skips_ += skip ? 1 : 0;
    skips_in_a_row_ = skip ? skips_in_a_row_ + 1 : 0;
    if (!skip) {
      main_.enter(tokens.main);
      context_.enter(tokens.context);
    }
    return skip;
  }

  void stand_in(Tokens& tokens) const override {
    main_.stand_in(tokens.main, tokens.step);
    context_.stand_in(tokens.context, tokens.step);
  }

  void learn(const Tokens& tokens) override {
    main_.leave(tokens.main, tokens.step);
    context_.leave(tokens.context, tokens.step);
  }

 private:
  bool may_skip() const {
    return steps_ >= std::max<int64_t>(options_->warmup_steps, 1) && options_->threshold > 0 &&
           skips_ < options_->max_skips && skips_in_a_row_ < options_->max_consecutive_skips;
  }

  /// If it is not, the probe becomes the reference.
  bool is_like_reference(const Tensor& probe, const TokenSum& sum) {
    if (may_skip()) {
      const auto size = [](const Tensor& x) { return x.abs().sum(at::kFloat); };
      const std::vector<double> sums =
          sum(at::stack({size(reference_.sub(probe)), size(reference_)}));
      if (sums[0] / sums[1] < options_->threshold) {
        return true;
      }
    }
    reference_ = probe;
    return false;
  }

  const CacheKeys* options_;
  Residual probe_;
  Tensor reference_;
  Middle main_;
  Middle context_;
  int64_t steps_ = 0;
  int64_t skips_ = 0;
  int64_t skips_in_a_row_ = 0;
};

class DbCache : public CacheMethod {
 public:
  DbCache(const Settings& table, int64_t steps, Warnings& warnings);

  KeptBlocks kept_blocks() const override { return options_.kept; }
  std::unique_ptr<StepCache> start() const override { return std::make_unique<State>(options_); }
  std::vector<bool> fixed_skips() const override { return options_.fixed_skips; }

 private:
  CacheKeys options_;
};

DbCache::DbCache(const Settings& table, int64_t steps, Warnings& warnings) : options_(table) {
  if (options_.fixed_skips.empty()) {
    if (options_.kept.first == 0) {
      throw table.error("first_blocks", "expected 1 or more to probe with, or else a mask");
    }
    if (options_.warmup_steps >= steps) {
      warnings.push_back(concat("the cache skips nothing: cache.warmup_steps is ",
                                options_.warmup_steps, ", and the steps are ", steps));
    }
    return;
  }
  if (std::ssize(options_.fixed_skips) != steps) {
    throw table.error("mask",
                      concat("expected an item for each of the ", steps, " steps, found ",
                             options_.fixed_skips.size(),
                             "; a request with cache = {method = \"none\"} runs without it"));
  }
  for (const char* key : {"threshold", "warmup_steps", "max_skips", "max_consecutive_skips"}) {
    if (table.set_by_user(key)) {
      warnings.push_back(concat("cache.", key, " has no effect: cache.mask fixes the schedule"));
    }
  }
}

}  // namespace

void register_db_cache(Registrar& registrar) { registrar.cache_method<DbCache>("dbcache"); }

}  // namespace weft
