#include "framework/launch/meeting.h"

#include <c10/util/Logging.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "framework/launch/interrupt.h"
#include "framework/launch/waiting.h"
#include "framework/parallel/backends.h"
#include "framework/system/environment.h"
#include "weft/error.h"

namespace weft {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::chrono_literals;
using Store = c10::intrusive_ptr<c10d::Store>;

constexpr const char* kLoopback = "127.0.0.1";
constexpr const char* kPortKey = "weft/port";
constexpr auto kAttempt = 10s;

class Unreachable : public std::runtime_error {
 public:
  Unreachable(const std::string& host, uint16_t port, const std::string& reason)
      : std::runtime_error(concat(host, ":", port, ": ", reason)) {}
};

Route route_to(const std::string& host, uint16_t port) {
  asio::io_context context;
  tcp::socket socket(context);
  boost::system::error_code failure;
  const auto endpoints = tcp::resolver(context).resolve(host, std::to_string(port), failure);
  if (!failure) {
    failure = asio::error::timed_out;
    asio::async_connect(socket, endpoints, [&](auto error, const auto&) { failure = error; });
    context.run_for(kAttempt / 2);
  }
  if (failure) {
    throw Unreachable(host, port, failure.message());
  }
  const auto own = socket.local_endpoint().address();
  return own.is_loopback() ? Route()
                           : Route{own.to_string(), socket.remote_endpoint().address().to_string()};
}

/// One attempt. c10d would try again for as long as its timeout, and wait for ever for an answer.
Meeting visit(const std::string& host, uint16_t port) {
  const Route route = route_to(host, port);
  const auto connect = [address = route.peer.empty() ? host : route.peer, port]() -> Store {
    return c10::make_intrusive<c10d::TCPStore>(
        address, c10d::TCPStoreOptions{.port = port, .waitWorkers = false, .timeout = kAttempt});
  };
  try {
    if (const auto store = result_within(kAttempt, connect)) {
      (*store)->setTimeout(kCollectiveTimeout);
      return {*store, route};
    }
  } catch (const c10::Error&) {  // the same as no answer
  }
  throw Unreachable(host, port, "something listens there, but does not answer as a store");
}

/// With port 0, takes any that is free.
c10::intrusive_ptr<c10d::TCPStore> serve(uint16_t port, bool loopback_only) {
  c10d::TCPStoreOptions options{
      .port = port, .isServer = true, .waitWorkers = false, .timeout = kCollectiveTimeout};
  const auto refusal = [&](const char* reason) {
    return std::runtime_error(
        concat("cannot listen on port ", port, ": ", reason, "; MASTER_PORT chooses another"));
  };
  try {
    if (loopback_only) {
      asio::io_context context;
      tcp::acceptor listener(context, {asio::ip::make_address(kLoopback), port});
      options.port = listener.local_endpoint().port();
      options.masterListenFd = listener.release();
    }
    return c10::make_intrusive<c10d::TCPStore>(kLoopback, options);
  } catch (const boost::system::system_error& error) {
    throw refusal(error.code().message().c_str());
  } catch (const c10::Error& error) {
    throw refusal(error.what_without_backtrace());
  }
}

// torchrun's store outlives a restart, with its keys, and stops when torchrun is suspended. So it
// only tells the port of rank 0's. That of an earlier attempt is closed, and is asked for again.
Meeting host(const Launch& launch) {
  if (!launch.has_store) {
    return {serve(launch.port, launch.one_machine), {}};
  }
  const Meeting torchrun = visit(launch.host, launch.port);
  const auto store = serve(0, launch.one_machine);
  torchrun.store->set(kPortKey, std::to_string(store->getPort()));
  return {store, {}};
}

Meeting join(const Launch& launch) {
  if (!launch.has_store) {
    return visit(launch.host, launch.port);
  }
  const Store torchrun = visit(launch.host, launch.port).store;
  if (!torchrun->check({kPortKey})) {
    throw Unreachable(launch.host, launch.port, "only torchrun is there");
  }
  return visit(launch.one_machine ? kLoopback : launch.host,
               std::stoi(torchrun->get_to_str(kPortKey)));
}

}  // namespace

Meeting meet_at_rank_zero(const Launch& launch, std::chrono::seconds limit) {
  if (!process_variable("TORCH_CPP_LOG_LEVEL")) {
    FLAGS_caffe2_log_level = 2;  // or c10d warns of each closed connection, with a backtrace
  }
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (;; std::this_thread::sleep_for(100ms)) {
    if (interrupt_requested()) {
      throw Interrupted();
    }
    try {
      Meeting meeting = launch.rank == 0 ? host(launch) : join(launch);
      if (meeting.store->add(concat("arrivals/", launch.rank), 1) > 1) {
        throw InputError("another process has already come to ", launch.host, ":", launch.port,
                         " as this rank; give each run a MASTER_PORT of its own");
      }
      return meeting;
    } catch (const Unreachable& error) {
      if (std::chrono::steady_clock::now() > deadline) {
        throw std::runtime_error(
            concat(launch.rank == 0 ? "torchrun did not answer" : "rank 0 did not arrive",
                   " within ", limit.count(), " s at ", error.what()));
      }
    }
  }
}

}  // namespace weft
