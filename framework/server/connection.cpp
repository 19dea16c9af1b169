#include "framework/server/connection.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/sendfile.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/buffers_prefix.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include "weft/error.h"

namespace weft {

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr size_t kLongestHeader = 16 << 10;
constexpr size_t kBufferBytes = 64 << 10;
constexpr size_t kLargeBody = 1 << 20;
constexpr auto kHeaderTime = 30s;  // from the end of the last exchange
constexpr auto kBodyTime = 120s;
constexpr auto kPlaceTime = 10s;
constexpr auto kLingerTime = 5s;
constexpr timeval kSendTime{.tv_sec = 30, .tv_usec = 0};

/// The connection can carry no more. It is no std::exception, so no handler tries to answer.
struct Hangup {};

/// A socket as Beast reads one, whose reads end at a deadline, or when the server closes.
class Stream {
 public:
  Stream(int socket, const Bell& closing) : socket_(socket), closing_(&closing) {
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &kSendTime, sizeof kSendTime);
  }

  int number() const { return socket_.number(); }
  void allow(Clock::duration time) { deadline_ = Clock::now() + time; }

  template <class Buffers>
  size_t read_some(const Buffers& buffers, error_code& error) {
    const asio::mutable_buffer buffer = boost::beast::buffers_front(buffers);
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now());
    const bool ready = left > 0ms && await_readable({number(), closing_->number()}, left)[0];
    const ssize_t size = ready ? recv(number(), buffer.data(), buffer.size(), 0) : 0;
    error = size > 0 ? error_code() : asio::error::eof;
    return std::max<ssize_t>(size, 0);
  }
  template <class Buffers>
  size_t read_some(const Buffers& buffers);  // Beast asks for it, and does not call it

  void write(std::string_view bytes, int flags = 0) const {
    while (!bytes.empty()) {
      const ssize_t sent = send(number(), bytes.data(), bytes.size(), MSG_NOSIGNAL | flags);
      bytes.remove_prefix(sent > 0 ? sent : throw Hangup());
    }
  }

  void write_file(const Descriptor& file, size_t size) const {
    while (size > 0) {
      const ssize_t sent = sendfile(number(), file.number(), nullptr, size);
      size -= sent > 0 ? sent : throw Hangup();
    }
  }

  /// Closing a socket with bytes unread resets it, and the client would lose the answer.
  void linger() {
    shutdown(number(), SHUT_WR);
    allow(kLingerTime);
    std::string unwanted(kBufferBytes, '\0');
    for (error_code error; !error;) {
      read_some(asio::buffer(unwanted), error);
    }
  }

 private:
  Descriptor socket_;
  const Bell* closing_;
  Clock::time_point deadline_;
};

std::string head_of(const Response& response, std::optional<size_t> length, bool keeps_alive) {
  std::string head = concat("HTTP/1.1 ", response.status, " ",
                            http::obsolete_reason(http::int_to_status(response.status)),
                            "\r\nContent-Type: ", response.type,
                            "\r\nConnection: ", keeps_alive ? "keep-alive" : "close",
                            "\r\nCache-Control: no-store"
                            "\r\nX-Content-Type-Options: nosniff"
                            "\r\nCross-Origin-Resource-Policy: same-origin\r\n",
                            length ? concat("Content-Length: ", *length, "\r\n") : "");
  for (const auto& [name, value] : response.headers) {
    head += concat(name, ": ", value, "\r\n");
  }
  return head + "\r\n";
}

class SocketExchange : public Exchange {
 public:
  SocketExchange(Stream& stream, boost::beast::flat_buffer& buffer, Commons& commons)
      : stream_(&stream), buffer_(&buffer), commons_(&commons) {
    parser_.header_limit(kLongestHeader);
    parser_.body_limit(std::numeric_limits<uint64_t>::max());  // until read_body() knows it
  }

  /// Returns whether the connection can carry another.
  bool run() {
    error_code error;
    stream_->allow(kHeaderTime);
    http::read_header(*stream_, *buffer_, parser_, error);
    if (error == http::error::end_of_stream || error == http::error::partial_message) {
      throw Hangup();
    }
    if (error) {
      respond(error_response({error == http::error::header_limit ? 431 : 400, "invalid_http",
                              "the request is not valid HTTP: " + error.message()}));
    } else {
      commons_->handler(*this);
    }
    return keeps_alive_;
  }

  std::string method() const override { return std::string(parser_.get().method_string()); }
  std::string target() const override { return std::string(parser_.get().target()); }
  std::string header(const std::string& name) const override {
    return std::string(parser_.get()[name]);
  }

  Body read_body(size_t most_bytes) override {
    const auto too_large = [&] {
      return HttpError(413, "body_too_large",
                       concat("expected a body of at most ", most_bytes >> 20, " MiB"));
    };
    const uint64_t length = parser_.content_length().value_or(parser_.chunked() ? most_bytes : 0);
    if (length > most_bytes) {
      throw too_large();
    }
    Body body{.bytes = {}, .place = length > kLargeBody ? take_place() : nullptr};
    if (boost::iequals(header("Expect"), "100-continue")) {
      stream_->write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    error_code error;
    parser_.body_limit(most_bytes);
    stream_->allow(kBodyTime);
    http::read(*stream_, *buffer_, parser_, error);
    if (error) {
      throw error == http::error::body_limit
          ? too_large()
          : HttpError(400, "invalid_http", "the body could not be read: " + error.message());
    }
    body.bytes = std::move(parser_.get().body());
    return body;
  }

  bool client_has_left() const override {
    pollfd watched{stream_->number(), POLLRDHUP, 0};
    return poll(&watched, 1, 0) > 0;
  }

  void respond(const Response& response) override {
    if (is_streaming_) {
      send_event("error", response.body);
      return;
    }
    if (std::exchange(has_answered_, true)) {
      throw Hangup();
    }
    keeps_alive_ = parser_.is_done() && parser_.keep_alive();
    const size_t size = response.file.empty() ? response.body.size() : file_size(response.file);
    const bool has_body = size > 0 && parser_.get().method() != http::verb::head;
    stream_->write(head_of(response, size, keeps_alive_), has_body ? MSG_MORE : 0);
    if (has_body && response.file.empty()) {
      stream_->write(response.body);
    } else if (has_body) {
      stream_->write_file(Descriptor(open(response.file.c_str(), O_RDONLY | O_CLOEXEC)), size);
    }
  }

  void send_event(const std::string& name, const std::string& data) override {
    if (!std::exchange(is_streaming_, true)) {
      stream_->write(head_of({.type = "text/event-stream"}, std::nullopt, false));
    }
    stream_->write(concat("event: ", name, "\ndata: ", data, "\n\n"));
  }

 private:
  std::shared_ptr<void> take_place() const {
    if (!commons_->large_bodies.try_acquire_for(kPlaceTime)) {
      throw HttpError(429, "too_many_uploads", "too many large bodies are being read");
    }
    return {commons_, [](Commons* commons) { commons->large_bodies.release(); }};
  }

  Stream* stream_;
  boost::beast::flat_buffer* buffer_;
  Commons* commons_;
  http::request_parser<http::string_body> parser_;
  bool has_answered_ = false;
  bool is_streaming_ = false;
  bool keeps_alive_ = false;
};

}  // namespace

void converse(int socket, Commons& commons) {
  Stream stream(socket, commons.closing);
  boost::beast::flat_buffer buffer(kBufferBytes);
  buffer.reserve(kBufferBytes);
  while (SocketExchange(stream, buffer, commons).run() && !commons.closing.has_rung()) {
  }
  stream.linger();
}

void turn_away(const Descriptor& socket) {
  const Response response = error_response(
      {429, "too_many_connections", concat("there are ", kMostConnections, " connections")});
  const std::string bytes = head_of(response, response.body.size(), false) + response.body;
  send(socket.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace weft
