#include "framework/launch/rank.h"

#include <torch/csrc/distributed/c10d/PrefixStore.hpp>

namespace weft {
namespace {

using nlohmann::json;

template <class Call>
auto using_store(const Call& call) {
  try {
    return call();
  } catch (const c10::Error& error) {
    throw PeerLost(concat("the connection to rank 0 was lost: ", error.what_without_backtrace()));
  }
}

}  // namespace

void Rank::post(const std::string& key, const json& value) {
  constexpr int64_t kPiece = 1 << 22;  // the store refuses a message of 8 MiB
  const std::vector<uint8_t> bytes = json::to_cbor(value);
  using_store([&] {
    for (int64_t start = 0; start < std::ssize(bytes); start += kPiece) {
      store()->append(key, {bytes.begin() + start,
                            bytes.begin() + std::min(start + kPiece, std::ssize(bytes))});
    }
    store()->set(key + "/whole", "yes");
  });
}

json Rank::await(const std::string& key) {
  return json::from_cbor(vitals().waiting([&] {
    return using_store([&] {
      store()->wait({key + "/whole"});
      return store()->get(key);
    });
  }));
}

int64_t Rank::draw_number() {
  return using_store([&] { return store()->add("drawn", 1) - 1; });
}

json Rank::collect(const std::string& name, const json& own) {
  post(concat(name, "/", rank()), own);
  json all = json::array();
  for (int64_t peer = 0; peer < size() && leads(); ++peer) {
    all.push_back(await(concat(name, "/", peer)));
  }
  return all;
}

Seat Rank::connect(Transport transport, int cores, int64_t sharers) {
  transport.store =
      c10::make_intrusive<c10d::PrefixStore>(concat("replica ", replica()), transport.store);
  Seat seat = connections_.emplace(std::move(transport), vitals()).seat(cores, sharers);
  // The other replicas do not wait.
  seat.solo_threads = std::max(seat.threads, cores / static_cast<int>(replicas()));
  return seat;
}

void Rank::disconnect() {
  if (connections_) {
    connections_->close();
  }
}

}  // namespace weft
