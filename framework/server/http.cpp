#include "framework/server/http.h"

#include <fcntl.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <future>
#include <list>
#include <thread>

#include "framework/server/connection.h"
#include "weft/error.h"

namespace weft {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using namespace std::chrono_literals;

void accept_all(int listener, Commons& commons) {
  std::list<std::future<void>> connections;
  while (!commons.closing.has_rung()) {
    const bool knocks = await_readable({listener, commons.closing.number()}, 1s)[0];
    connections.remove_if(
        [](const auto& each) { return each.wait_for(0s) == std::future_status::ready; });
    const int socket = knocks ? accept4(listener, nullptr, nullptr, SOCK_CLOEXEC) : -1;
    if (socket >= 0 && connections.size() >= kMostConnections) {
      turn_away(Descriptor(socket));
    } else if (socket >= 0) {
      try {
        connections.push_back(std::async(std::launch::async, converse, socket, std::ref(commons)));
      } catch (const std::system_error&) {  // out of threads
        turn_away(Descriptor(socket));
      }
    } else if (knocks) {  // out of descriptors, until a connection ends
      std::this_thread::sleep_for(10ms);
    }
  }
}

}  // namespace

struct HttpServer::State {
  asio::io_context context;
  asio::ip::tcp::acceptor acceptor{context};
  Commons commons;
  std::jthread porter;
};

HttpServer::HttpServer(const std::string& host, uint16_t port) : state_(std::make_unique<State>()) {
  try {
    const asio::ip::tcp::endpoint address(
        asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host), port);
    state_->acceptor = {state_->context, address};
    state_->acceptor.native_non_blocking(true);
    fcntl(state_->acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
  } catch (const boost::system::system_error& error) {
    throw InputError("cannot listen on ", host, ", port ", port, ": ",
                     error.code() == asio::error::invalid_argument
                         ? "expected an address such as 127.0.0.1, 0.0.0.0 or ::"
                         : error.code().message());
  }
}

HttpServer::~HttpServer() { state_->commons.closing.ring(); }

std::string HttpServer::url() const { return concat("http://", state_->acceptor.local_endpoint()); }

void HttpServer::start(Handler handler) {
  state_->commons.handler = std::move(handler);
  state_->porter =
      std::jthread(accept_all, state_->acceptor.native_handle(), std::ref(state_->commons));
}

bool is_loopback(const std::string& host) {
  error_code is_a_name;
  const asio::ip::address address = asio::ip::make_address(host, is_a_name);
  return is_a_name ? boost::iequals(host, "localhost") : address.is_loopback();
}

}  // namespace weft
