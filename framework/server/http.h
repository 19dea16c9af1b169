#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>

// HTTP/1.1, with a thread for each connection. It knows nothing of what is served.
namespace weft {

/// Ends an exchange with this status. The code is for programs, and the message for people.
class HttpError : public std::runtime_error {
 public:
  HttpError(int status, std::string code, const std::string& message)
      : std::runtime_error(message), status(status), code(std::move(code)) {}

  int status;
  std::string code;
};

struct Response {
  int status = 200;
  std::string type = "application/json";
  std::string body = {};
  std::filesystem::path file = {};  // takes the place of the body
  std::map<std::string, std::string> headers = {};
};

/// The answer that tells of an error, in OpenAI's form.
Response error_response(const HttpError& error);

struct Body {
  std::string bytes;
  std::shared_ptr<void> place;  // among the few large ones that may be in memory at once
};

/// A request whose header has arrived, and the way to answer it.
class Exchange {
 public:
  virtual ~Exchange() = default;
  virtual std::string method() const = 0;
  /// The path and the query, as they were sent.
  virtual std::string target() const = 0;
  /// Empty if it is absent.
  virtual std::string header(const std::string& name) const = 0;
  /// Throws an HttpError as soon as it is known to be longer than `most_bytes`.
  virtual Body read_body(size_t most_bytes) = 0;
  virtual bool client_has_left() const = 0;

  virtual void respond(const Response& response) = 0;
  /// In place of respond(): sends a server-sent event. After one, a response is an "error" event.
  virtual void send_event(const std::string& name, const std::string& data) = 0;
};

class HttpServer {
 public:
  /// Answers each exchange, on the thread of its connection.
  using Handler = std::function<void(Exchange&)>;

  /// Takes the address, or throws an InputError. Port 0 is any that is free.
  HttpServer(const std::string& host, uint16_t port);
  /// Lets the exchanges that have begun come to their end.
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  /// "http://127.0.0.1:8000".
  std::string url() const;
  void start(Handler handler);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Whether a name or a numeric address can only mean this machine.
bool is_loopback(const std::string& host);

}  // namespace weft
