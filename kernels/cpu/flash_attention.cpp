#include "kernels/cpu/flash_attention.h"

#include <ATen/ops/empty.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

#include "kernels/cpu/panels.h"
#include "kernels/cpu/workers.h"

namespace weft::cpu {
namespace {

// A tile of keys and values stays in the level 2 cache while a task's queries pass it in strips.
constexpr int64_t kTileKeys = 512;
constexpr int64_t kTaskQueries = 384;
constexpr int64_t kStripQueries = 96;

struct PackedHead {
  Panels keys;    // [keys, head size]
  Panels values;  // [head size, keys]
};

std::vector<PackedHead> pack_heads(const Tensor& key, const Tensor& value) {
  const at::ScalarType dtype = operand_dtype(key.scalar_type());
  std::vector<PackedHead> heads;
  for (int64_t head = 0; head < key.size(1); ++head) {
    heads.push_back({{key.size(0), key.size(2), dtype}, {key.size(2), key.size(0), dtype}});
  }
  const auto pack = [&](Panels& panels, const Tensor& source) {
    for (int64_t panel = 0; panel < panels.count(); ++panel) {
      panels.pack(panel, source.slice(0, panel * kPanelWidth, (panel + 1) * kPanelWidth).to(dtype));
    }
  };
  at::parallel_for(0, key.size(1), 1, [&](int64_t first, int64_t last) {
    for (int64_t head = first; head < last; ++head) {
      pack(heads[head].keys, key.select(1, head));
      pack(heads[head].values, value.select(1, head).t());
    }
  });
  return heads;
}

/// One thread's buffers, and its work on a run of one head's queries.
class Worker {
 public:
  Worker(const AttentionInputs& inputs, int64_t most_queries)
      : inputs_(&inputs),
        head_size_(inputs.query.size(2)),
        queries_(format_of(operand_dtype(inputs.query.scalar_type())), most_queries,
                 round_up(head_size_, kDepthUnit)),
        scores_(Format::float32, kStripQueries, kTileKeys + kRowPadding),
        weights_(queries_.format, kStripQueries, kTileKeys + 2 * kRowPadding),
        outputs_(Format::float32, most_queries, queries_.width) {
    std::memset(queries_.data, 0, most_queries * queries_.width * bytes_of(queries_.format));
  }

  /// `first` is the index of the first query. `bias` has a row for each query, or none.
  void run(const Rows& queries, int64_t first, const PackedHead& head, const Rows& bias,
           const Rows& out) {
    map_rows(queries, {}, queries_.block(0, queries.count, 0, head_size_));
    std::memset(outputs_.data, 0, queries.count * outputs_.width * sizeof(float));
    peaks_.assign(queries.count, std::numeric_limits<float>::lowest());
    sums_.assign(queries.count, 0);

    const int64_t all_keys = inputs_->key.size(0);
    const int64_t keys = inputs_->causal ? std::min(all_keys, first + queries.count) : all_keys;
    for (int64_t key = 0; key < keys; key += kTileKeys) {
      for (int64_t row = 0; row < queries.count; row += kStripQueries) {
        const Strip strip{.row = row,
                          .rows = std::min(kStripQueries, queries.count - row),
                          .first_query = first + row,
                          .key = key,
                          .keys = std::min(kTileKeys, keys - key)};
        attend_strip(strip, head, bias);
      }
    }

    for (int64_t row = 0; row < queries.count; ++row) {
      factors_.assign(head_size_, 1 / sums_[row]);
      map_rows(outputs_.block(row, 1, 0, head_size_), {.scale = factors_.data()},
               out.slice(row, 1));
    }
  }

  /// Of the last run's queries.
  void write_log_sums(float* out) const {
    for (size_t row = 0; row < sums_.size(); ++row) {
      out[row] = peaks_[row] * std::numbers::ln2_v<float> + std::log(sums_[row]);
    }
  }

 private:
  // Keeps the rows of a strip from sharing cache sets.
  static constexpr int64_t kRowPadding = 16;

  struct Strip {
    int64_t row;  // within the task
    int64_t rows;
    int64_t first_query;
    int64_t key;
    int64_t keys;
  };

  void attend_strip(const Strip& strip, const PackedHead& head, const Rows& bias) {
    const int64_t width = round_up(strip.keys, kDepthUnit);
    const Rows scores = scores_.block(0, strip.rows, 0, width);
    for (int64_t column = 0; column < width; column += kPanelWidth) {
      multiply_block(queries_.slice(strip.row, strip.rows),
                     head.keys.block((strip.key + column) / kPanelWidth, 0, queries_.width),
                     scores.block(0, strip.rows, column, std::min(kPanelWidth, width - column)),
                     false);
    }
    const auto scale = static_cast<float>(inputs_->scale);
    if (bias.data != nullptr) {
      factors_.assign(strip.keys, 1 / scale);
      map_rows(bias.block(strip.row, strip.rows, strip.key, strip.keys),
               {.scale = factors_.data(), .accumulate = true}, scores);
    }
    mask(strip, scores);

    const Rows weights = weights_.block(0, strip.rows, 0, width);
    const Rows outputs = outputs_.slice(strip.row, strip.rows);
    softmax_tile(scores, scale, {&peaks_[strip.row], &sums_[strip.row], outputs}, weights);
    for (int64_t column = 0; column < outputs.width; column += kPanelWidth) {
      multiply_block(
          weights, head.values.block(column / kPanelWidth, strip.key, width),
          outputs.block(0, strip.rows, column, std::min(kPanelWidth, outputs.width - column)),
          true);
    }
  }

  /// Hides the padding after the last key, and later keys where attention is causal.
  void mask(const Strip& strip, const Rows& scores) const {
    for (int64_t row = 0; row < strip.rows; ++row) {
      const int64_t visible =
          inputs_->causal ? strip.first_query + row + 1 - strip.key : strip.keys;
      auto* values = static_cast<float*>(scores.slice(row, 1).data);
      std::fill(values + std::clamp<int64_t>(visible, 0, strip.keys), values + scores.width,
                -std::numeric_limits<float>::infinity());
    }
  }

  const AttentionInputs* inputs_;
  int64_t head_size_;
  Scratch queries_;
  Scratch scores_;
  Scratch weights_;
  Scratch outputs_;
  std::vector<float> peaks_;
  std::vector<float> sums_;
  std::vector<float> factors_;
};

/// A defined `log_sums` is [heads, queries], and is filled.
Tensor flash_attention(const AttentionInputs& inputs, const Tensor& log_sums) {
  const int64_t queries = inputs.query.size(0);
  const int64_t heads = inputs.query.size(1);
  const std::vector<PackedHead> packed = pack_heads(inputs.key, inputs.value);
  Tensor result = at::empty(inputs.query.sizes(), inputs.query.options());

  const int64_t parts =
      std::max(divide_up(queries, kTaskQueries), divide_up(at::get_num_threads(), heads));
  const int64_t task_queries = round_up(divide_up(queries, parts), kStripQueries);
  const int64_t tasks_a_head = divide_up(queries, task_queries);
  run_workers(heads * tasks_a_head, [&](TaskQueue& queue) {
    Worker worker(inputs, task_queries);
    while (const auto task = queue.take()) {
      const int64_t head = *task / tasks_a_head;
      const int64_t first = *task % tasks_a_head * task_queries;
      const auto own = [&](const Tensor& x) {
        return rows_of(x).slice(first, std::min(task_queries, queries - first));
      };
      worker.run(own(inputs.query.select(1, head)), first, packed[head],
                 inputs.bias.defined() ? own(inputs.bias[head]) : Rows(),
                 own(result.select(1, head)));
      if (log_sums.defined()) {
        worker.write_log_sums(log_sums.data_ptr<float>() + head * queries + first);
      }
    }
    release_products();
  });
  return result;
}

}  // namespace

std::optional<std::string> FlashAttention::objection(const AttentionKind& /*kind*/,
                                                     Placement placement) const {
  return placement.device.is_cpu() ? std::nullopt : std::optional("it runs only on a CPU");
}

Tensor FlashAttention::attend(const AttentionInputs& inputs) const {
  return flash_attention(inputs, {});
}

std::optional<PartialAttention> FlashAttention::attend_partly(const AttentionInputs& inputs) const {
  const Tensor log_sums = at::empty({inputs.query.size(1), inputs.query.size(0)}, at::kFloat);
  return PartialAttention{flash_attention(inputs, log_sums), log_sums.t()};
}

}  // namespace weft::cpu
