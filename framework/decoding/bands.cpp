#include "framework/decoding/bands.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros_like.h>
#include <c10/util/ScopeExit.h>

#include "framework/parallel/shares.h"

namespace weft {
namespace {

constexpr int64_t kRows = 2;  // the axis, in a picture and in a clip

}  // namespace

class Bands::WideAttention : public AttentionBackend {
 public:
  WideAttention(const Bands& bands, std::shared_ptr<const AttentionBackend> backend)
      : bands_(&bands), backend_(std::move(backend)) {}

  std::optional<std::string> objection(const AttentionKind& kind,
                                       Placement placement) const override {
    return backend_->objection(kind, placement);
  }

  Tensor attend(const AttentionInputs& inputs) const override {
    if (bands_->group_.size() == 1) {
      return backend_->attend(inputs);
    }
    TORCH_CHECK(!inputs.causal && !inputs.bias.defined(), "bands take no attention mask");
    const Tensor all = bands_->group_.gather(at::stack({inputs.key, inputs.value}, 1), 0,
                                             bands_->in_proportion(inputs.key.size(0)));
    return backend_->attend({inputs.query, all.select(1, 0), all.select(1, 1), inputs.scale});
  }

 private:
  const Bands* bands_;
  std::shared_ptr<const AttentionBackend> backend_;
};

/// Draws for the whole picture, and keeps this band's rows.
class Bands::BandNoise : public Noise {
 public:
  BandNoise(const Bands& bands, Noise& whole) : bands_(&bands), whole_(&whole) {}

  Tensor draw(at::IntArrayRef shape) override { return cut(&Noise::draw, shape.vec()); }
  Tensor draw_float32(at::IntArrayRef shape) override {
    return cut(&Noise::draw_float32, shape.vec());
  }

 private:
  Tensor cut(Tensor (Noise::*draw_whole)(at::IntArrayRef), Shape shape) const {
    TORCH_CHECK(shape.size() >= 2, "a band's noise must end in its height and width");
    int64_t& height = shape[shape.size() - 2];
    const std::vector<int64_t> heights = bands_->in_proportion(height);
    height = total_of(heights);
    return (whole_->*draw_whole)(shape).split_with_sizes(heights, -2)[bands_->group_.rank()];
  }

  const Bands* bands_;
  Noise* whole_;
};

std::vector<int64_t> Bands::in_proportion(int64_t own) const {
  const int64_t own_rows = latent_rows_[group_.rank()];
  TORCH_CHECK(own % own_rows == 0, "a band of ", own_rows, " latent rows cannot have ", own,
              " of anything");
  std::vector<int64_t> counts = latent_rows_;
  for (int64_t& count : counts) {
    count *= own / own_rows;
  }
  return counts;
}

auto Bands::divide(const Group& group, int64_t latent_rows) {
  group_ = group;
  latent_rows_ = shares_of(latent_rows, group.size());
  return c10::make_scope_exit([this] { *this = Bands(); });
}

Tensor Bands::encode(const Group& group, const FrameEncoder& encoder, const FrameSource& frames,
                     int64_t latent) {
  const auto division = divide(group, frames.frame(0).size(kRows) / latent);
  const Range rows = ranges_of(latent_rows_)[group.rank()];
  const FrameSource own = frames.then([&](const Tensor& frame) {
    return frame.slice(kRows, rows.first * latent, rows.last * latent);
  });
  return group.gather(encoder(own), kRows, latent_rows_);
}

void Bands::decode(const Group& group, const ClipDecoder& decoder, const LatentClip& clip,
                   Noise& noise, const FrameSink& sink) {
  const auto division = divide(group, clip.latents.size(kRows));
  const auto own_rows = [&](const Tensor& x) {
    return x.split_with_sizes(latent_rows_, kRows)[group.rank()];
  };
  BandNoise own_noise(*this, noise);
  decoder(cut_clip(clip, own_rows), own_noise, [&](const Tensor& frames) {
    std::vector<Tensor> outgoing(group.size());
    outgoing.front() = frames;
    std::vector<Shape> incoming;
    for (const int64_t rows : in_proportion(frames.size(kRows))) {
      incoming.push_back(shape_with(frames, kRows, group.rank() == 0 ? rows : 0));
    }
    const Tensor whole = group.send(outgoing, std::move(incoming), frames).joined(kRows);
    if (group.rank() == 0) {
      sink(whole);
    }
  });
}

std::vector<Band> Bands::surround(std::span<const Tensor> frames, int64_t reach) const {
  std::vector<Band> bands = Canvas::surround(frames, reach);
  if (group_.size() == 1 || reach == 0) {
    return bands;
  }
  const Tensor& like = frames.front();
  const std::vector<Range> rows = ranges_of(in_proportion(like.size(kRows)));
  // A narrow band does not fill its neighbour's reach, so any rank may lend to any other.
  const auto lent = [&](int64_t lender, int64_t borrower) {
    return lender == borrower
               ? Range()
               : rows[lender].part({rows[borrower].first - reach, rows[borrower].last + reach});
  };
  const int64_t own = group_.rank();
  std::vector<Tensor> outgoing(group_.size());
  std::vector<Shape> incoming;  // [frames, rows, width, channels]
  for (int64_t peer = 0; peer < group_.size(); ++peer) {
    incoming.push_back({std::ssize(frames), lent(peer, own).size(), like.size(3), like.size(1)});
    if (const Range edge = lent(own, peer); edge.size() > 0) {
      std::vector<Tensor> edges;
      for (const Tensor& frame : frames) {
        edges.push_back(frame.slice(kRows, edge.first, edge.last).permute({0, 2, 3, 1}));
      }
      outgoing[peer] = at::cat(edges);
    }
  }
  const Tensor borrowed =
      group_.send(outgoing, std::move(incoming), like).joined(1).permute({0, 3, 1, 2});
  const int64_t above = std::min(reach, rows[own].first);
  for (int64_t i = 0; i < std::ssize(bands); ++i) {
    const Tensor frame = borrowed.narrow(0, i, 1);
    bands[i].above = above > 0 ? frame.slice(kRows, 0, above) : Tensor();
    bands[i].below = above < frame.size(kRows) ? frame.slice(kRows, above) : Tensor();
  }
  return bands;
}

Tensor Bands::whole_moments(const Tensor& moments) const {
  if (group_.size() == 1) {
    return moments;
  }
  const Tensor all = group_.gather(moments.unsqueeze(0), 0, std::vector<int64_t>(group_.size(), 1));
  const auto average = [&](const Tensor& by_rank) {
    Tensor sum = at::zeros_like(by_rank[0]);
    for (int64_t rank = 0; rank < group_.size(); ++rank) {
      sum.add_(by_rank[rank], latent_rows_[rank]);
    }
    return sum.div_(total_of(latent_rows_));
  };
  const Tensor mean = average(all.select(1, 0));
  return at::stack({mean, average(all.select(1, 1) + (all.select(1, 0) - mean).square())});
}

std::shared_ptr<const AttentionBackend> Bands::widen(
    std::shared_ptr<const AttentionBackend> backend) const {
  return std::make_shared<WideAttention>(*this, std::move(backend));
}

}  // namespace weft
