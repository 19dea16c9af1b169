#include "weft/engine.h"

#include <list>
#include <set>
#include <thread>

#include "framework/dispatch/dispatcher.h"
#include "framework/job/job_document.h"
#include "framework/weights/safetensors.h"

namespace weft {
inline namespace api {
namespace {

using nlohmann::json;

Options options_of(const EngineOptions& given) {
  Options options;
  options.command = Command::serve;
  options.job_file = given.job_file;
  options.assignments = given.overrides;
  options.plugin_dirs = given.plugin_dirs;
  return options;
}

/// With its paths resolved as those of the command line are.
json request_keys(const std::string& prompt, const json& given) {
  if (!given.is_object() || given.contains("prompt")) {
    throw InputError("keys: expected a table of request keys, without the prompt");
  }
  JobDocument document;
  document.set("request", given);
  document.set("request.prompt", prompt);
  return document.tables()["request"][0];
}

Output read_output(const Ticket& ticket, int64_t index, bool as_tensors) {
  Output output{.report = ticket.report(index)};
  if (as_tensors) {
    const SafetensorsFile file(ticket.file(index));
    output.pixels = file.read("pixels").clone();
    output.latents = file.read("latents").clone();
  } else {
    output.file = MappedFile(ticket.file(index)).bytes();
  }
  return output;
}

struct Request {
  std::string id;
  bool as_tensors;
  int64_t steps;
  int64_t taker;  // the call of generate() that waits for it, or zero for step()
  std::shared_ptr<Ticket> ticket = nullptr;
};

struct Event {
  std::shared_ptr<Request> request;
  Standing standing;
};

Result result_of(const Event& end) {
  const Request& request = *end.request;
  if (end.standing.phase != Phase::completed) {
    const bool failed = end.standing.phase == Phase::failed;
    return {request.id, failed ? Result::Status::failed : Result::Status::cancelled,
            end.standing.failure.message};
  }
  Result result{request.id, Result::Status::completed};
  for (int64_t index = 0; index < request.ticket->summary().count; ++index) {
    result.outputs.push_back(read_output(*request.ticket, index, request.as_tensors));
  }
  return result;
}

}  // namespace

/// Turns what tickets tell, on the dispatcher's threads, into events for the caller's.
class Engine::State {
 public:
  explicit State(const EngineOptions& options) : dispatcher_(options_of(options)) {
    for (Health health = dispatcher_.health(); health.breakdown || health.ready < health.replicas;
         health = dispatcher_.health()) {
      if (health.breakdown && health.breakdown->status == Outcome::kBadInput) {
        throw InputError(health.breakdown->message);
      }
      if (health.breakdown) {
        throw std::runtime_error(health.breakdown->message);
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }

  int64_t new_taker() { return ++takers_; }

  std::vector<std::string> add(const std::vector<std::string>& prompts,
                               const RequestOptions& options, std::vector<std::string> ids,
                               int64_t taker) {
    if (!ids.empty() && ids.size() != prompts.size()) {
      throw InputError("expected ", prompts.size(), " ids or none, found ", ids.size());
    }
    std::vector<CheckedRequest> checked;
    for (const std::string& prompt : prompts) {
      checked.push_back(dispatcher_.check(request_keys(prompt, options.keys),
                                          options.format.empty() ? "safetensors" : options.format));
      dispatcher_.require_room(checked.back());
    }
    const std::lock_guard adding(adding_);
    ids.resize(prompts.size());
    settle_ids(ids);
    for (size_t place = 0; place < ids.size(); ++place) {
      const Summary& summary = checked[place].summary;
      submit({ids[place], options.format.empty(), summary.steps * summary.count, taker},
             std::move(checked[place]));
    }
    return ids;
  }

  bool has_unfinished(int64_t taker) const {
    const std::lock_guard lock(mutex_);
    return is_awaited(taker);
  }

  /// Waits for the taker's events, and handles those that are there. If the callback throws, none
  /// of the results is lost.
  std::vector<Result> step(int64_t taker) {
    const auto is_own = [&](const Event& event) { return event.request->taker == taker; };
    std::unique_lock lock(mutex_);
    news_.wait(lock, [&] { return !is_awaited(taker) || std::ranges::any_of(events_, is_own); });
    std::list<Event> advances =
        take([&](const Event& event) { return is_own(event) && !event.standing.has_ended(); });
    const auto callback = callback_;
    const int64_t ends = std::ranges::count_if(events_, is_own);
    lock.unlock();
    for (const auto& [request, standing] : advances) {
      callback({request->id, standing.stage, standing.step, request->steps});
    }

    const std::lock_guard adding(adding_);
    lock.lock();
    int64_t left = ends;  // a later one may have progress before it
    const std::list<Event> ended = take([&](const Event& event) {
      return is_own(event) && event.standing.has_ended() && left-- > 0;
    });
    for (const Event& event : ended) {
      requests_.erase(event.request->id);
    }
    news_.notify_all();
    lock.unlock();
    std::vector<Result> results;
    std::ranges::transform(ended, std::back_inserter(results), result_of);
    return results;
  }

  bool cancel(const std::string& id) {
    const std::lock_guard adding(adding_);
    const auto request = requests_.find(id);
    return request != requests_.end() && dispatcher_.cancel(*request->second->ticket);
  }

  /// For a taker that will not come back.
  void abandon(int64_t taker) {
    const std::lock_guard adding(adding_);
    for (const auto& [id, request] : requests_) {
      if (request->taker == taker) {
        dispatcher_.cancel(*request->ticket);
      }
    }
    const std::lock_guard lock(mutex_);
    take([&](const Event& event) { return event.request->taker == taker; });
    std::erase_if(requests_, [&](const auto& each) { return each.second->taker == taker; });
  }

  void on_progress(std::function<void(const RequestProgress&)> callback) {
    const std::lock_guard lock(mutex_);
    callback_ = callback ? std::move(callback) : ignore;
  }

 private:
  static void ignore(const RequestProgress& /*progress*/) {}

  bool is_awaited(int64_t taker) const {
    return std::ranges::any_of(requests_,
                               [&](const auto& each) { return each.second->taker == taker; });
  }

  template <class Condition>
  std::list<Event> take(const Condition& condition) {
    std::list<Event> taken;
    for (auto event = events_.begin(); event != events_.end();) {
      const auto next = std::next(event);
      if (condition(*event)) {
        taken.splice(taken.end(), events_, event);
      }
      event = next;
    }
    return taken;
  }

  void settle_ids(std::vector<std::string>& ids) {
    std::set<std::string> chosen;
    for (const std::string& id : ids) {
      if (!id.empty() && (requests_.contains(id) || !chosen.insert(id).second)) {
        throw InputError("the id ", id, " is in use");
      }
    }
    for (std::string& id : ids) {
      while (id.empty()) {
        const std::string next = concat("request-", ++named_);
        id = requests_.contains(next) || chosen.contains(next) ? "" : next;
      }
    }
  }

  void submit(Request fields, CheckedRequest checked) {
    const auto request = std::make_shared<Request>(std::move(fields));
    request->ticket = dispatcher_.submit(
        std::move(checked), [this, own = std::weak_ptr(request)](const Standing& standing) {
          const std::lock_guard lock(mutex_);
          events_.push_back({own.lock(), standing});
          news_.notify_all();
        });
    const std::lock_guard lock(mutex_);
    requests_.emplace(request->id, request);
  }

  // A ticket holds its own lock when it takes `mutex_`, so no ticket is called under that one.
  // `requests_` changes only under both of these.
  std::mutex adding_;
  mutable std::mutex mutex_;
  std::condition_variable news_;
  std::map<std::string, std::shared_ptr<Request>> requests_;
  std::list<Event> events_;
  std::function<void(const RequestProgress&)> callback_ = ignore;
  std::atomic<int64_t> takers_ = 0;
  int64_t named_ = 0;
  Dispatcher dispatcher_;
};

Engine::Engine(const EngineOptions& options) : state_(std::make_unique<State>(options)) {}
Engine::~Engine() = default;
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;

std::string Engine::add_request(const std::string& prompt, const RequestOptions& options,
                                const std::string& id) {
  return state_->add({prompt}, options, {id}, 0).front();
}

std::vector<std::string> Engine::add_request(const std::vector<std::string>& prompts,
                                             const RequestOptions& options,
                                             const std::vector<std::string>& ids) {
  return state_->add(prompts, options, ids, 0);
}

std::vector<Result> Engine::step() { return state_->step(0); }
bool Engine::has_unfinished() const { return state_->has_unfinished(0); }
bool Engine::cancel(const std::string& id) { return state_->cancel(id); }

void Engine::on_progress(std::function<void(const RequestProgress&)> callback) {
  state_->on_progress(std::move(callback));
}

std::vector<Result> Engine::generate(const std::vector<std::string>& prompts,
                                     const RequestOptions& options) {
  const int64_t taker = state_->new_taker();
  try {
    const std::vector<std::string> ids = state_->add(prompts, options, {}, taker);
    std::map<std::string, Result> by_id;
    while (state_->has_unfinished(taker)) {
      for (Result& result : state_->step(taker)) {
        by_id[result.id] = std::move(result);
      }
    }
    std::vector<Result> results(ids.size());
    std::ranges::transform(ids, results.begin(),
                           [&](const std::string& id) { return std::move(by_id[id]); });
    return results;
  } catch (...) {
    state_->abandon(taker);
    throw;
  }
}

}  // namespace api
}  // namespace weft
