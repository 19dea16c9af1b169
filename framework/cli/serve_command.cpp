#include <boost/algorithm/string/trim.hpp>
#include <csignal>
#include <iostream>
#include <thread>

#include "framework/cli/commands.h"
#include "framework/server/routes.h"
#include "framework/system/environment.h"
#include "weft/files.h"

namespace weft {
namespace {

std::atomic<int> terminations = 0;
std::atomic<bool> interrupted = false;

std::string read_api_key(const Options& options) {
  const bool from_file = !options.api_key_file.empty();
  std::string key = boost::trim_copy(from_file ? read_file(options.api_key_file, /*most_mib=*/1)
                                               : process_variable("WEFT_API_KEY").value_or(""));
  if (from_file && (key.empty() || key.contains('\n'))) {
    throw InputError(options.api_key_file, ": expected the API key, on one line");
  }
  if (key.empty() && !is_loopback(options.host)) {
    throw InputError("--host ", options.host,
                     ": any address but loopback needs an API key; set WEFT_API_KEY, or give "
                     "--api-key-file");
  }
  return key;
}

/// SIGTERM lets the queue drain. Ctrl-C, or a second SIGTERM, does not.
Outcome serve_until_told(Routes& routes) {
  std::signal(SIGTERM, [](int /*signal*/) { ++terminations; });
  std::signal(SIGINT, [](int /*signal*/) { interrupted = true; });
  Ledger& ledger = routes.ledger();
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    const Tally tally = ledger.tally();
    if (const std::optional<Outcome> breakdown = routes.health().breakdown) {
      return *breakdown;
    }
    if (interrupted || terminations > 1) {
      return {Outcome::kInterrupted, "interrupted"};
    }
    if (terminations > 0 && !ledger.is_closed()) {
      ledger.close();
      std::cerr << concat("draining the queue: ", tally.queued + tally.running, " to go\n");
    }
    if (ledger.is_closed() && ledger.is_drained()) {
      return {};
    }
  }
}

}  // namespace

Outcome serve_command(const Options& options) {
  if (const auto launch = find_launch(process_variable, isatty(STDERR_FILENO) != 0)) {
    throw InputError("weft serve starts its own ranks, on one machine; start it without ",
                     launch->launcher);
  }
  std::signal(SIGPIPE, SIG_IGN);  // a client may leave in mid-download
  const Guard guard(read_api_key(options));
  std::optional<Routes> routes;
  std::atomic<bool> has_routes = false;  // checking the job may take a download
  HttpServer server(options.host, static_cast<uint16_t>(options.port));
  server.start([&](Exchange& exchange) {
    if (has_routes) {
      routes->answer(exchange);
    } else {
      exchange.respond(error_response({503, "starting", "the server is checking its job"}));
    }
  });
  routes.emplace(options, guard);
  has_routes = true;
  std::cout << server.url() << "\n" << std::flush;

  Outcome outcome = serve_until_told(*routes);
  routes->ledger().close();
  for (const std::shared_ptr<Entry>& entry : routes->ledger().entries()) {
    routes->ledger().remove(entry);  // so that no connection waits for one
  }
  return outcome;
}

}  // namespace weft
