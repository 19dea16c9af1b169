#include "framework/parallel/group.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include <atomic>
#include <nlohmann/json.hpp>
#include <numeric>
#include <torch/csrc/distributed/c10d/Backend.hpp>

namespace weft {
namespace {

std::atomic<bool> waiting = false;

/// On a GPU, waiting only orders the streams.
template <class Start>
void complete(const Start& start) {
  try {
    waiting = true;
    start()->wait();
    waiting = false;
  } catch (const std::exception& error) {
    throw PeerLost(std::string("a collective failed: ") + error.what());
  }
}

int64_t total(const std::vector<int64_t>& counts) {
  return std::reduce(counts.begin(), counts.end());
}

nlohmann::json describe(const std::vector<NamedTensors>& tables) {
  auto description = nlohmann::json::array();
  for (const NamedTensors& table : tables) {
    auto& entry = description.emplace_back(nlohmann::json::object());
    for (const auto& [name, tensor] : table) {
      entry[name] = {{"shape", tensor.sizes().vec()}, {"dtype", tensor.scalar_type()}};
    }
  }
  return description;
}

std::vector<NamedTensors> allocate(const nlohmann::json& description, at::Device device) {
  std::vector<NamedTensors> tables;
  for (const auto& entry : description) {
    NamedTensors& table = tables.emplace_back();
    for (const auto& item : entry.items()) {
      table[item.key()] =
          at::empty(item.value()["shape"].get<std::vector<int64_t>>(),
                    at::device(device).dtype(item.value()["dtype"].get<at::ScalarType>()));
    }
  }
  return tables;
}

}  // namespace

bool waits_for_peers() { return waiting; }

Group::Group(int64_t rank, int64_t size, std::shared_ptr<c10d::Backend> backend, at::Device wire)
    : rank_(rank), size_(size), backend_(std::move(backend)), wire_(wire) {}

Tensor Group::exchange(std::span<const Tensor> outgoing, int64_t axis,
                       const std::vector<int64_t>& lengths) const {
  const Tensor& own = outgoing[rank_];
  if (size_ == 1) {
    return own;
  }
  const auto shape_with = [&](int64_t length) {
    std::vector<int64_t> shape = own.sizes().vec();
    shape[axis] = length;
    return shape;
  };
  std::vector<int64_t> send_counts;
  std::vector<int64_t> receive_counts;
  for (int64_t peer = 0; peer < size_; ++peer) {
    send_counts.push_back(outgoing[peer].numel());
    receive_counts.push_back(c10::multiply_integers(shape_with(lengths[peer])));
  }

  Tensor sent = at::empty({total(send_counts)}, own.options());
  const auto slots = sent.split_with_sizes(send_counts);
  for (int64_t peer = 0; peer < size_; ++peer) {
    slots[peer].view(outgoing[peer].sizes()).copy_(outgoing[peer]);
  }
  sent = sent.to(wire_);
  Tensor received = at::empty({total(receive_counts)}, sent.options());
  std::vector<int64_t> spare_counts = receive_counts;  // Gloo empties those that it is given
  complete([&] { return backend_->alltoall_base(received, sent, spare_counts, send_counts); });
  *sent_bytes_ += (sent.numel() - own.numel()) * own.element_size();
  received = received.to(own.device());

  if (axis == 0) {
    return received.view(shape_with(total(lengths)));
  }
  auto pieces = received.split_with_sizes(receive_counts);
  for (int64_t peer = 0; peer < size_; ++peer) {
    pieces[peer] = pieces[peer].view(shape_with(lengths[peer]));
  }
  return at::cat(pieces, axis);
}

Tensor Group::gather(const Tensor& x, int64_t axis, const std::vector<int64_t>& lengths) const {
  return exchange(std::vector<Tensor>(size_, x), axis, lengths);  // Gloo has no uneven all-gather
}

Tensor Group::sum(const Tensor& x) const {
  if (size_ == 1 || x.numel() == 0) {
    return x;
  }
  std::vector<Tensor> tensors = {x.to(wire_).contiguous()};
  complete([&] { return backend_->allreduce(tensors); });
  *sent_bytes_ += 2 * x.numel() * x.element_size() * (size_ - 1) / size_;  // as a ring sends
  return tensors.front().to(x.device());
}

Tensor Group::broadcast(const Tensor& x) const {
  if (size_ == 1) {
    return x;
  }
  std::vector<Tensor> tensors = {x.to(wire_).contiguous()};
  complete([&] { return backend_->broadcast(tensors); });
  *sent_bytes_ += rank_ == 0 ? x.numel() * x.element_size() * (size_ - 1) : 0;
  return tensors.front();
}

std::vector<NamedTensors> Group::broadcast(std::vector<NamedTensors> tables,
                                           at::Device device) const {
  std::vector<uint8_t> text = nlohmann::json::to_cbor(describe(tables));
  text.resize(broadcast(at::tensor(static_cast<int64_t>(text.size()))).item<int64_t>());
  const Tensor shared = broadcast(at::tensor(at::ArrayRef(text))).cpu();
  if (rank_ != 0) {
    const auto* bytes = shared.const_data_ptr<uint8_t>();
    tables = allocate(nlohmann::json::from_cbor(bytes, bytes + shared.numel()), wire_);
  }
  for (NamedTensors& table : tables) {
    for (auto& [name, tensor] : table) {
      tensor = broadcast(tensor).to(device);
    }
  }
  return tables;
}

}  // namespace weft
