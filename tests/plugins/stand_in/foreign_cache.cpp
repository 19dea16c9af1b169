// A cache method from outside the host: it computes one step in every `period`.
#include "weft/plugin.h"

namespace weft::test {
namespace {

class PeriodicCache : public StepCache {
 public:
  explicit PeriodicCache(int64_t period) : period_(period) {}

  bool skips(const Tokens& tokens, const TokenSum& /*sum*/) override {
    before_ = tokens.main.clone();
    return tokens.step % period_ != 0;
  }
  void stand_in(Tokens& tokens) const override { tokens.main.add_(residual_); }
  void learn(const Tokens& tokens) override { residual_ = tokens.main.sub(before_); }

 private:
  int64_t period_;
  Tensor before_;
  Tensor residual_;
};

class Periodic : public CacheMethod {
 public:
  Periodic(const Settings& table, int64_t steps, Warnings& /*warnings*/)
      : period_(table.integer("period", 2, {1, steps})) {}

  KeptBlocks kept_blocks() const override { return {.first = 1}; }
  std::unique_ptr<StepCache> start() const override {
    return std::make_unique<PeriodicCache>(period_);
  }

 private:
  int64_t period_;
};

}  // namespace
}  // namespace weft::test

WEFT_PLUGIN("periodic")(weft::Registrar& registrar) {
  registrar.cache_method<weft::test::Periodic>("periodic");
}
