#include "framework/weights/weight_stream.h"

namespace weft {

std::unique_ptr<Matrix> WeightStream::add(Reader read, Maker make) {
  Layer* before = layers_.empty() ? nullptr : &layers_.back();
  Layer& layer = layers_.emplace_back(Layer{std::move(read), std::move(make)});
  if (before != nullptr) {
    before->next = &layer;  // the first guess
  }
  return std::make_unique<TransientMatrix>([this, &layer] { return take(layer); });
}

WeightStream::Delivery WeightStream::order(Layer& layer) const {
  Delivery delivery{&layer, layer.read()};
  for (const StoredRows& piece : delivery.stored.pieces) {
    delivery.pieces.push_back(ops_->fetch(piece.data, device_));
  }
  return delivery;
}

void WeightStream::look_ahead(Layer& layer) {
  constexpr size_t kAhead = 4;  // about a block
  std::deque<Delivery> wanted;
  for (Layer* each = &layer; each != nullptr && wanted.size() <= kAhead; each = each->next) {
    if (std::ranges::contains(wanted, each, &Delivery::layer)) {
      break;
    }
    const auto ordered = std::ranges::find(coming_, each, &Delivery::layer);
    wanted.push_back(ordered != coming_.end() ? std::exchange(*ordered, {}) : order(*each));
  }
  coming_ = std::move(wanted);
}

std::shared_ptr<const Matrix> WeightStream::take(Layer& layer) {
  for (const auto& [made, matrix] : recent_) {
    if (made == &layer) {
      return matrix;
    }
  }
  if (!recent_.empty()) {
    recent_.front().first->next = &layer;
    recent_.resize(1);
  }
  look_ahead(layer);
  Delivery delivery = std::move(coming_.front());
  coming_.pop_front();
  for (size_t i = 0; i < delivery.pieces.size(); ++i) {
    delivery.stored.pieces[i].data = delivery.pieces[i]();
  }
  return recent_.emplace_front(&layer, layer.make(delivery.stored)).second;
}

}  // namespace weft
