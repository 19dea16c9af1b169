#include "framework/launch/supervised_rank.h"

#include <ATen/Parallel.h>

#include <condition_variable>
#include <torch/csrc/distributed/c10d/FileStore.hpp>

#include "framework/parallel/backends.h"
#include "weft/files.h"

namespace weft {

SupervisedRank::SupervisedRank(RunFolder folder, int64_t rank, int64_t size)
    : folder_(std::move(folder)),
      pulse_file_(folder_.pulse(rank), std::ios::binary),
      heart_([this](const std::stop_token& stop) { beat(stop); }) {
  set_place(rank, size);
  vitals().on_news([this] { write_pulse(); });
}

void SupervisedRank::beat(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  for (std::condition_variable_any sleep; !stop.stop_requested();) {
    write_pulse();
    sleep.wait_for(lock, stop, kPulseInterval, [] { return false; });
  }
}

void SupervisedRank::write_pulse() {
  const std::lock_guard lock(file_mutex_);
  const std::vector<uint8_t> bytes = vitals().take_pulse().encode();
  pulse_file_.clear();
  pulse_file_.seekp(0)
      .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes))
      .flush();
}

nlohmann::json SupervisedRank::follow(const std::string& name,
                                      const std::function<nlohmann::json()>& /*decide*/) {
  return nlohmann::json::from_cbor(read_file(folder_.decisions())).at(name);
}

c10::intrusive_ptr<c10d::Store> SupervisedRank::store() {
  if (!store_) {  // a file, because every user of the machine could reach a TCP store
    store_ = c10::make_intrusive<c10d::FileStore>(folder_.store(), -1);
    store_->setTimeout(kCollectiveTimeout);
  }
  return store_;
}

Seat SupervisedRank::take_seat(Device& device) {
  const bool nccl = size() > replicas() && device.supports_nccl(size());
  return connect({store(), device.open(rank()), nccl}, at::get_num_threads(), size());
}

int SupervisedRank::finish(const Outcome& outcome) {
  if (outcome.status != 0) {
    vitals().end(outcome);
    std::_Exit(outcome.status);
  }
  disconnect();
  return 0;
}

}  // namespace weft
