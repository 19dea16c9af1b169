#include "framework/parallel/group.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include <atomic>
#include <nlohmann/json.hpp>
#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "framework/parallel/shares.h"

namespace weft {
namespace {

std::atomic<bool> waiting = false;

/// Starts a collective or waits for one. On a GPU, waiting only orders the streams.
template <class Call>
auto with_peers(const Call& call) {
  try {
    waiting = true;
    auto result = call();
    waiting = false;
    return result;
  } catch (const c10::OutOfMemoryError&) {
    throw;
  } catch (const std::exception& error) {
    throw PeerLost(std::string("a collective failed: ") + error.what());
  }
}

/// Keeps a collective's tensors until it is done.
std::function<Tensor()> arrival(const c10::intrusive_ptr<c10d::Work>& work, const Tensor& sent,
                                const Tensor& received, at::Device device) {
  return [work, sent, received, device] {
    with_peers([&] { return work->wait(); });
    return received.to(device);
  };
}

std::vector<int64_t> counts_of(const std::vector<Shape>& shapes) {
  std::vector<int64_t> counts(shapes.size());
  std::ranges::transform(shapes, counts.begin(),
                         [](const Shape& shape) { return c10::multiply_integers(shape); });
  return counts;
}

/// The values of the pieces, end to end.
Tensor packed(std::span<const Tensor> pieces, const std::vector<int64_t>& counts,
              const Tensor& like) {
  const int64_t total = total_of(counts);
  if (const auto only = std::ranges::find(counts, total); total > 0 && only != counts.end()) {
    return pieces[only - counts.begin()].contiguous().flatten();
  }
  Tensor all = at::empty({total}, like.options());
  const auto slots = all.split_with_sizes(counts);
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (counts[i] > 0) {
      slots[i].view(pieces[i].sizes()).copy_(pieces[i]);
    }
  }
  return all;
}

std::vector<uint8_t> describe(const NamedTensors& tensors) {
  auto description = nlohmann::json::object();
  for (const auto& [name, tensor] : tensors) {
    description[name] = {{"shape", tensor.sizes().vec()}, {"dtype", tensor.scalar_type()}};
  }
  return nlohmann::json::to_cbor(description);
}

NamedTensors allocate(const Tensor& text, at::Device device) {
  const auto* bytes = text.const_data_ptr<uint8_t>();
  const auto description = nlohmann::json::from_cbor(bytes, bytes + text.numel());
  NamedTensors tensors;
  for (const auto& item : description.items()) {
    tensors[item.key()] =
        at::empty(item.value()["shape"].get<Shape>(),
                  at::device(device).dtype(item.value()["dtype"].get<at::ScalarType>()));
  }
  return tensors;
}

}  // namespace

bool waits_for_peers() { return waiting; }

Shape shape_with(const Tensor& x, int64_t axis, int64_t length) {
  Shape shape = x.sizes().vec();
  shape[axis] = length;
  return shape;
}

std::vector<Tensor> Transfer::pieces() {
  const Tensor all = std::exchange(receive_, nullptr)();
  if (shapes_.size() == 1) {
    return {all.reshape(shapes_.front())};
  }
  std::vector<Tensor> pieces = all.split_with_sizes(counts_of(shapes_));
  for (size_t rank = 0; rank < pieces.size(); ++rank) {
    pieces[rank] = pieces[rank].view(shapes_[rank]);
  }
  return pieces;
}

Tensor Transfer::joined(int64_t axis) {
  if (axis > 0 && shapes_.size() > 1) {
    return at::cat(pieces(), axis);
  }
  Shape shape = shapes_.front();
  for (size_t rank = 1; rank < shapes_.size(); ++rank) {
    shape[0] += shapes_[rank][0];
  }
  return std::exchange(receive_, nullptr)().reshape(shape);
}

Group::Group(int64_t rank, int64_t size, std::shared_ptr<c10d::Backend> backend,
             std::optional<at::Device> wire)
    : rank_(rank), size_(size), backend_(std::move(backend)), wire_(wire) {}

Transfer Group::send(std::span<const Tensor> outgoing, std::vector<Shape> incoming,
                     const Tensor& like) const {
  if (size_ == 1) {
    return {std::move(incoming), [own = outgoing.front()] { return own; }};
  }
  std::vector<int64_t> send_counts(size_);
  std::ranges::transform(outgoing, send_counts.begin(),
                         [](const Tensor& x) { return x.defined() ? x.numel() : 0; });
  std::vector<int64_t> receive_counts = counts_of(incoming);
  Tensor sent = on_wire(packed(outgoing, send_counts, like));
  Tensor received = at::empty({total_of(receive_counts)}, sent.options());
  *sent_bytes_ += (sent.numel() - send_counts[rank_]) * sent.element_size();
  const auto work = with_peers(
      [&] { return backend_->alltoall_base(received, sent, receive_counts, send_counts); });
  return {std::move(incoming), arrival(work, sent, received, like.device())};
}

Transfer Group::exchange(std::span<const Tensor> outgoing, int64_t axis,
                         const std::vector<int64_t>& lengths) const {
  std::vector<Shape> incoming(size_);
  std::ranges::transform(lengths, incoming.begin(),
                         [&](int64_t length) { return shape_with(outgoing[rank_], axis, length); });
  return send(outgoing, std::move(incoming), outgoing[rank_]);
}

Transfer Group::share(const Tensor& x, int64_t axis, const std::vector<int64_t>& lengths) const {
  if (size_ == 1 || x.numel() == 0 || std::ranges::count(lengths, lengths.front()) < size_) {
    return exchange(std::vector<Tensor>(size_, x), axis, lengths);  // Gloo has no uneven gather
  }
  Tensor sent = on_wire(x).flatten();
  Tensor received = at::empty({size_ * sent.numel()}, sent.options());
  *sent_bytes_ += (size_ - 1) * sent.numel() * sent.element_size();
  const auto work = with_peers([&] { return backend_->_allgather_base(received, sent); });
  return {std::vector(size_, x.sizes().vec()), arrival(work, sent, received, x.device())};
}

Tensor Group::gather(const Tensor& x, int64_t axis, const std::vector<int64_t>& lengths) const {
  return size_ == 1 ? x : share(x, axis, lengths).joined(axis);
}

Tensor Group::sum(const Tensor& x) const {
  if (size_ == 1 || x.numel() == 0) {
    return x;
  }
  std::vector<Tensor> tensors = {on_wire(x)};
  with_peers([&] { return backend_->allreduce(tensors)->wait(); });
  *sent_bytes_ += 2 * x.numel() * x.element_size() * (size_ - 1) / size_;  // as a ring sends
  return tensors.front().to(x.device());
}

Tensor Group::broadcast(const Tensor& x) const {
  std::vector<Tensor> tensors = {on_wire(x)};
  with_peers([&] { return backend_->broadcast(tensors)->wait(); });
  *sent_bytes_ += rank_ == 0 ? x.numel() * x.element_size() * (size_ - 1) : 0;
  return tensors.front();
}

NamedTensors Group::broadcast(NamedTensors tensors, at::Device device) const {
  if (size_ == 1) {
    return tensors;
  }
  std::vector<uint8_t> text = describe(tensors);
  text.resize(broadcast(at::tensor(static_cast<int64_t>(text.size()))).item<int64_t>());
  const Tensor description = broadcast(at::tensor(at::ArrayRef(text))).cpu();
  if (rank_ != 0) {
    tensors = allocate(description, wire_.value_or(device));
  }
  for (auto& [name, tensor] : tensors) {
    tensor = broadcast(tensor).to(device);
  }
  return tensors;
}

}  // namespace weft
