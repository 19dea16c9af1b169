#include "framework/engine/worker.h"

#include <ATen/ops/tensor.h>

#include <condition_variable>
#include <deque>

#include "framework/media/result_file.h"

namespace weft {
namespace {

/// Frames on their way from the decoder to the writer, which may fall this far behind.
class FrameQueue {
 public:
  static constexpr size_t kMostBytes = size_t{256} << 20;

  /// Drops the frame if the writer has gone.
  void push(const Tensor& frame) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_closed_ || frames_.size() * frame.nbytes() < kMostBytes; });
    if (!is_closed_) {
      frames_.push_back(frame);
    }
    changed_.notify_all();
  }

  /// Undefined after the last.
  Tensor pop() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_closed_ || !frames_.empty(); });
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    if (frames_.empty()) {
      return {};
    }
    Tensor frame = std::move(frames_.front());
    frames_.pop_front();
    changed_.notify_all();
    return frame;
  }

  void close(const std::exception_ptr& failure = nullptr) {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    failure_ = failure;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Tensor> frames_;
  bool is_closed_ = false;
  std::exception_ptr failure_;
};

/// All that a delivery needs, as it outlives the call that began it.
struct Parcel {
  Parcel(std::shared_ptr<Destination> destination, const Order& order, Denoised result)
      : destination(std::move(destination)),
        denoised(std::move(result)),
        format(order.format),
        header{order.task->extent(), denoised.latents.cpu().to(at::kFloat).contiguous(),
               order.settings, denoised.noise.state()} {}

  void deliver() {
    try {
      destination->deliver(denoised, std::bind_front(&Parcel::fill, this));
    } catch (...) {
      frames.close();
      throw;
    }
    frames.close();
  }

  double fill(const Descriptor& file) {
    using Clock = std::chrono::steady_clock;
    const auto writer = start_result(file, format, header);
    std::chrono::duration<double> busy{};
    for (Tensor frame = frames.pop(); frame.defined(); frame = frames.pop()) {
      const Clock::time_point start = Clock::now();
      writer->add(frame);
      busy += Clock::now() - start;
    }
    const Clock::time_point start = Clock::now();
    writer->finish();
    busy += Clock::now() - start;
    return busy.count();
  }

  std::shared_ptr<Destination> destination;
  Denoised denoised;
  FileFormat format;
  ResultHeader header;
  FrameQueue frames;
};

/// Stops the work as soon as a delivery has failed.
class Vigil : public Relay {
 public:
  Vigil(Observer& observer, std::future<void>& delivery) : Relay(observer), delivery_(&delivery) {}

  void poll() override {
    Relay::poll();
    if (delivery_->valid() &&
        delivery_->wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      delivery_->get();
    }
  }

 private:
  std::future<void>* delivery_;
};

}  // namespace

void Worker::make(const Order& order, Observer& observer,
                  const std::shared_ptr<Destination>& destination) {
  Vigil vigil(observer, delivery_);
  decode(order, engine_->denoise(order, vigil), observer, destination);
}

void Worker::decode(const Order& order, Denoised denoised, Observer& observer,
                    const std::shared_ptr<Destination>& destination) {
  if (!engine_->mesh().leads()) {
    engine_->decode(order, denoised, {}, observer);
    return;
  }
  finish();
  destination->prepare(denoised);
  const auto parcel = std::make_shared<Parcel>(destination, order, std::move(denoised));
  delivery_ = std::async(std::launch::async, &Parcel::deliver, parcel);
  try {
    Vigil vigil(observer, delivery_);
    engine_->decode(order, parcel->denoised, std::bind_front(&FrameQueue::push, &parcel->frames),
                    vigil);
  } catch (...) {
    parcel->frames.close(std::current_exception());
    finish();  // the destination may have more to say
    throw;
  }
  parcel->frames.close();
}

void Worker::finish() {
  if (delivery_.valid()) {
    delivery_.get();
  }
}

int64_t Worker::leaders_word(int64_t word) const {
  const Mesh& mesh = engine_->mesh();
  return mesh.world().sum(at::tensor(mesh.leads() ? word : 0)).item<int64_t>();
}

}  // namespace weft
