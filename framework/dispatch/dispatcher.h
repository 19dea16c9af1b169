#pragma once

#include "framework/dispatch/ticket.h"
#include "framework/job/serve_options.h"
#include "framework/session/options.h"

namespace weft {

struct Health {
  int64_t replicas = 0;  // that have not given up
  int64_t ready = 0;     // those that could take a request now
  int64_t restarts = 0;
  int64_t steps = 0;                      // of denoising, since the start
  std::optional<Outcome> breakdown = {};  // why none will be ready again
};

/// What a job offers to the requests that come later.
struct Offer {
  std::string model;
  Summary usual;            // of a request that has only a prompt
  nlohmann::json defaults;  // that request's keys, less its prompt, seed and inputs
  ServeOptions serve;
  std::vector<std::string> paths;  // on this machine, which messages may name
};

/// Keeps a job's model loaded in ranks that are other processes, checks requests, and shares them
/// out among the replicas. It computes nothing, so it outlives any rank. Any thread may use it.
class Dispatcher {
 public:
  /// Checks the job, and starts the ranks without waiting for them. Throws an InputError.
  explicit Dispatcher(const Options& options);
  /// Ends the ranks, and fails the requests that are left.
  ~Dispatcher();
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  const Offer& offer() const;
  Health health() const;

  /// `keys` lie over the job's defaults, and their paths are absolute. `format` is an extension.
  /// Chooses a seed if there is none. Throws an InputError.
  CheckedRequest check(nlohmann::json keys, const std::string& format);
  /// Throws an InputError if the ranks are predicted to run out of memory on it.
  void require_room(const CheckedRequest& request);
  std::shared_ptr<Ticket> submit(CheckedRequest request, Ticket::Listener listener);
  /// The ranks stop at the end of their step. Returns false if the request had ended.
  bool cancel(Ticket& ticket);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace weft
