#include "kernels/cpu/flash_attention.h"

#include <ATen/ops/empty.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

#include "kernels/cpu/packed_head.h"
#include "weft/quantization.h"

namespace weft::cpu {
namespace {

// A tile of keys and values stays in the level 2 cache while a task's queries pass it in strips.
constexpr int64_t kTilePanels = 8;
constexpr int64_t kTileKeys = kTilePanels * kPanelWidth;
constexpr int64_t kTaskQueries = 4 * kQueryBlock;
static_assert(kKeyBlock == kPanelWidth);

/// One thread's buffers, and its work on a run of one head's queries.
class Worker {
 public:
  Worker(const AttentionInputs& inputs, bool quantizes, int64_t most_queries)
      : inputs_(&inputs),
        head_size_(inputs.query.size(2)),
        weights_(format_of(operand_dtype(inputs.query.scalar_type())), kQueryBlock,
                 kTileKeys + 2 * kRowPadding),
        queries_(
            quantizes ? Format::int8 : weights_.format, most_queries,
            quantizes ? quantized_depth(head_size_) + kRowTail : round_up(head_size_, kDepthUnit)),
        scores_(Format::float32, kQueryBlock, kTileKeys + kRowPadding),
        outputs_(Format::float32, most_queries, round_up(head_size_, kDepthUnit)) {
    std::memset(queries_.data, 0, most_queries * queries_.width * bytes_of(queries_.format));
  }

  /// `first` is the index of the first query. `bias` has a row for each query, or none. `kept` is
  /// the head's part of Shortcuts::kept, or null.
  void run(const Rows& queries, int64_t first, const PackedHead& head, const Rows& bias,
           const bool* kept, const Rows& out) {
    if (queries_.format == Format::int8) {
      Quantizer(head_size_).run(queries, {}, nullptr, queries_);
    } else {
      map_rows(queries, {}, queries_.block(0, queries.count, 0, head_size_));
    }
    std::memset(outputs_.data, 0, queries.count * outputs_.width * sizeof(float));
    peaks_.assign(queries.count, std::numeric_limits<float>::lowest());
    sums_.assign(queries.count, 0);

    list_panels(first, queries.count, kept);
    for (int64_t done = 0; done * kPanelWidth < inputs_->key.size(0); done += kTilePanels) {
      for (int64_t row = 0; row < queries.count; row += kQueryBlock) {
        const std::span<const int64_t> panels = panels_[row / kQueryBlock];
        if (done < std::ssize(panels)) {
          attend_strip(
              {.row = row,
               .rows = std::min(kQueryBlock, queries.count - row),
               .first_query = first + row,
               .panels = panels.subspan(done, std::min(kTilePanels, std::ssize(panels) - done))},
              head, bias);
        }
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
    std::span<const int64_t> panels;  // of keys, in order
  };

  /// Finds the keys that each strip attends to.
  void list_panels(int64_t first, int64_t queries, const bool* kept) {
    const int64_t all = divide_up(inputs_->key.size(0), kPanelWidth);
    panels_.assign(divide_up(queries, kQueryBlock), {});
    int64_t block = first / kQueryBlock;
    for (std::vector<int64_t>& panels : panels_) {
      const int64_t visible =
          inputs_->causal ? divide_up((block + 1) * kQueryBlock, kPanelWidth) : all;
      for (int64_t panel = 0; panel < std::min(visible, all); ++panel) {
        if (kept == nullptr || kept[block * all + panel]) {
          panels.push_back(panel);
        }
      }
      ++block;
    }
  }

  void attend_strip(const Strip& strip, const PackedHead& head, const Rows& bias) {
    const int64_t count = std::ssize(strip.panels);
    const int64_t keys =
        (count - 1) * kPanelWidth +
        std::min(kPanelWidth, inputs_->key.size(0) - strip.panels.back() * kPanelWidth);
    const int64_t width = round_up(keys, kDepthUnit);
    const auto columns = [&](const Rows& tile, int64_t first, int64_t last) {
      return tile.block(0, strip.rows, first * kPanelWidth,
                        std::min(last * kPanelWidth, width) - first * kPanelWidth);
    };
    const Rows scores = columns(scores_, 0, count);
    for (int64_t i = 0; i < count; ++i) {
      head.score(queries_.slice(strip.row, strip.rows), strip.panels[i], columns(scores, i, i + 1));
    }
    const auto scale = static_cast<float>(inputs_->scale);
    if (bias.data != nullptr) {
      factors_.assign(keys, 1 / scale);
      map_rows(bias.block(strip.row, strip.rows, strip.panels.front() * kPanelWidth, keys),
               {.scale = factors_.data(), .accumulate = true}, scores);
    }
    mask(strip, keys, scores);

    const Rows outputs = outputs_.slice(strip.row, strip.rows);
    softmax_tile(scores, scale, {&peaks_[strip.row], &sums_[strip.row], outputs},
                 columns(weights_, 0, count));
    for (int64_t first = 0, last = 1; last <= count; ++last) {  // neighbouring panels go together
      if (last == count || strip.panels[last] != strip.panels[last - 1] + 1) {
        head.weigh(columns(weights_, first, last), strip.panels[first] * kPanelWidth, outputs);
        first = last;
      }
    }
  }

  /// Hides the padding after the last key, and later keys where attention is causal.
  void mask(const Strip& strip, int64_t keys, const Rows& scores) const {
    for (int64_t row = 0; row < strip.rows; ++row) {
      const int64_t visible =
          inputs_->causal ? strip.first_query + row + 1 - strip.panels.front() * kPanelWidth : keys;
      auto* values = static_cast<float*>(scores.slice(row, 1).data);
      std::fill(values + std::clamp<int64_t>(visible, 0, keys), values + scores.width,
                -std::numeric_limits<float>::infinity());
    }
  }

  const AttentionInputs* inputs_;
  int64_t head_size_;
  Scratch weights_;
  Scratch queries_;
  Scratch scores_;
  Scratch outputs_;
  std::vector<std::vector<int64_t>> panels_;  // by strip
  std::vector<float> peaks_;
  std::vector<float> sums_;
  std::vector<float> factors_;
};

}  // namespace

PartialAttention FlashAttention::attend_cheaply(const AttentionInputs& inputs,
                                                const Shortcuts& shortcuts) const {
  const int64_t queries = inputs.query.size(0);
  const int64_t heads = inputs.query.size(1);
  const bool quantizes = shortcuts.key_centers.defined();
  std::vector<std::optional<PackedHead>> packed(heads);
  at::parallel_for(0, heads, 1, [&](int64_t first, int64_t last) {
    for (int64_t head = first; head < last; ++head) {
      packed[head].emplace(inputs.key.select(1, head), inputs.value.select(1, head),
                           quantizes ? shortcuts.key_centers[head] : Tensor());
    }
  });
  const Tensor result = at::empty(inputs.query.sizes(), inputs.query.options());
  const Tensor log_sums = at::empty({heads, queries}, at::kFloat);

  const int64_t parts =
      std::max(divide_up(queries, kTaskQueries), divide_up(at::get_num_threads(), heads));
  const int64_t task_queries = round_up(divide_up(queries, parts), kQueryBlock);
  const int64_t tasks_a_head = divide_up(queries, task_queries);
  run_workers(heads * tasks_a_head, [&](TaskQueue& queue) {
    Worker worker(inputs, quantizes, task_queries);
    while (const auto task = queue.take()) {
      const int64_t head = *task / tasks_a_head;
      const int64_t first = *task % tasks_a_head * task_queries;
      const auto own = [&](const Tensor& x) {
        return rows_of(x).slice(first, std::min(task_queries, queries - first));
      };
      worker.run(own(inputs.query.select(1, head)), first, *packed[head],
                 inputs.bias.defined() ? own(inputs.bias[head]) : Rows(),
                 shortcuts.kept.defined() ? shortcuts.kept[head].const_data_ptr<bool>() : nullptr,
                 own(result.select(1, head)));
      worker.write_log_sums(log_sums.data_ptr<float>() + head * queries + first);
    }
    release_products();
  });
  return {result, log_sums.t()};
}

std::optional<std::string> FlashAttention::objection(const AttentionKind& /*kind*/,
                                                     Placement placement) const {
  return placement.device.is_cpu() ? std::nullopt : std::optional("it runs only on a CPU");
}

Tensor FlashAttention::attend(const AttentionInputs& inputs) const {
  return attend_cheaply(inputs, {}).values;
}

std::optional<PartialAttention> FlashAttention::attend_partly(const AttentionInputs& inputs) const {
  return attend_cheaply(inputs, {});
}

OfferedShortcuts FlashAttention::shortcuts(const AttentionKind& /*kind*/,
                                           Placement /*placement*/) const {
  return {has_int8_products(), kQueryBlock, kKeyBlock};
}

}  // namespace weft::cpu
