#include "framework/dispatch/dispatcher.h"

#include <random>

#include "framework/dispatch/replica.h"
#include "framework/engine/input_files.h"
#include "framework/job/input_keys.h"
#include "framework/media/picture_reader.h"
#include "framework/media/video_encoder.h"
#include "framework/plugins/shared_library.h"
#include "framework/session/session.h"

namespace weft {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr size_t kMostBulks = 256;

/// What a request's memory mostly depends on.
struct Bulk {
  bool covers(const Bulk& other) const {
    return kind == other.kind && pixels >= other.pixels && frames >= other.frames &&
           input_pixels >= other.input_pixels;
  }

  json kind;
  int64_t pixels = 0;
  int64_t frames = 0;
  int64_t input_pixels = 0;
};

/// Of a request's pictures, which are then known to be sound. Its check tells what else is wrong.
int64_t input_pixels_of(json keys) {
  int64_t pixels = 0;
  try {
    visit_inputs(keys, [&](const std::string& path) {
      static std::mutex one_at_a_time;  // each may take hundreds of megabytes
      const std::lock_guard lock(one_at_a_time);
      const Extent extent = is_picture(path) ? open_picture(path)->extent() : Extent();
      pixels += extent.width * extent.height;
    });
  } catch (const InputError&) {
    return 0;
  }
  return pixels;
}

Bulk bulk_of(const CheckedRequest& request) {
  json keys = request.keys;
  visit_inputs(keys, [](std::string& path) { path.clear(); });
  json kind = json::object();
  for (const auto& item : keys.items()) {
    const bool only_presence_counts = item.value().is_primitive() && !item.value().is_boolean() &&
                                      item.key() != "max_sequence_length";
    kind[item.key()] = only_presence_counts ? json() : item.value();
  }
  for (const char* key : {"seed", "width", "height", "num_frames", "num_inference_steps"}) {
    kind.erase(key);
  }
  return {kind, request.summary.width * request.summary.height, request.summary.frames,
          input_pixels_of(request.keys)};
}

Summary summary_of(const Order& order) {
  const Extent extent = order.task->extent();
  return {.format = order.output.extension().string().substr(1),
          .width = extent.width,
          .height = extent.height,
          .frames = extent.frames,
          .frame_rate = extent.frame_rate,
          .steps = order.steps,
          .count = order.draw.count,
          .seed = order.draw.seed,
          .warnings = order.warnings};
}

json defaults_of(const Order& sample) {
  json keys = json::parse(sample.settings);
  for (const char* key : {"prompt", "prompt_2", "seed", "model"}) {
    keys.erase(key);
  }
  erase_inputs(keys);
  return keys;
}

std::vector<std::string> paths_of(const Session& session) {
  std::vector<std::string> paths = {session.job().file, session.blueprint().folder().path()};
  for (const json& value : session.document().tables().flatten()) {
    if (value.is_string() && value.get<std::string>().starts_with('/')) {
      paths.push_back(value);
    }
  }
  return paths;
}

Muster muster_of(const Session& session) {
  const ParallelOptions& parallel = session.job().parallel;
  Muster muster{.program = library_folder().parent_path().parent_path() / "bin" / "weft",
                .arguments = {"weft", "rank"},
                .count = parallel.ranks,
                .total = parallel.ranks * parallel.replicas,
                .timeout = std::chrono::seconds(parallel.timeout)};
  for (const std::string& folder : session.options().plugin_dirs) {
    muster.arguments.push_back("--plugin-dir=" + fs::absolute(folder).string());
  }
  if (!fs::exists(muster.program)) {
    throw std::runtime_error(muster.program.string() + " is missing; the ranks are its processes");
  }
  return muster;
}

}  // namespace

class Dispatcher::State : private Replica::Watcher {
 public:
  explicit State(Options options)
      : options_(std::move(options)),
        session_(options_, crew_, MissingWeights::refuse),
        ready_(session_.job().parallel.replicas),
        backlog_(std::ssize(ready_)) {
    const Order& sample = session_.orders().front();
    offer_ = {session_.blueprint().folder().name(), summary_of(sample), defaults_of(sample),
              session_.job().serve, paths_of(session_)};
    session_.progress().note("loading " + offer_.model);
    const Muster muster = muster_of(session_);
    for (int64_t number = 0; number < std::ssize(ready_); ++number) {
      replicas_.emplace_back(number, muster, crew_.decisions(), backlog_,
                             static_cast<Watcher&>(*this));
    }
  }

  ~State() override {
    replicas_.clear();
    backlog_.close({Outcome::kInterrupted, "the engine was stopped"});
  }

  const Offer& offer() const { return offer_; }
  Backlog& backlog() { return backlog_; }

  Health health() const {
    const std::lock_guard lock(health_mutex_);
    return {std::ssize(ready_) - given_up_, std::ranges::count(ready_, true), restarts_,
            backlog_.steps(), breakdown_};
  }

  CheckedRequest check(json keys, const std::string& format) {
    if (keys.contains("output")) {
      throw InputError("output: a request here names no file; choose a format instead");
    }
    keys["output"] = "result." + format;
    if (!format_of_file(keys["output"].get<std::string>())) {
      throw InputError("expected the format of a ", kOutputExtensions, " file");
    }
    input_pixels_of(keys);  // decodes them before the lock, which other requests need
    std::unique_lock lock(session_mutex_);
    if (keys["seed"].is_null() && !session_.job().requests.front().set_by_user("seed")) {
      keys["seed"] = entropy_();
    }
    const Order order = order_for(keys, lock);
    if (is_video(order.format) && !encodable_.contains(order.format)) {
      try_video_encoder(order.format, {.width = 16, .height = 16});
      encodable_.insert(order.format);
    }
    return {std::move(keys), summary_of(order)};
  }

  void require_room(const CheckedRequest& request) {
    const Bulk bulk = bulk_of(request);
    const std::lock_guard lock(session_mutex_);
    if (std::ranges::any_of(fitting_, [&](const Bulk& each) { return each.covers(bulk); })) {
      return;
    }
    if (const auto shortage = session_.shortage_for(session_.order_for(request.keys))) {
      throw InputError("this request would not fit: ", *shortage);
    }
    fitting_.push_front(bulk);
    fitting_.resize(std::min(fitting_.size(), kMostBulks));
  }

 private:
  /// Lets go of the lock to decode a clip. Only the pipeline knows how many of its frames count.
  Order order_for(const json& keys, std::unique_lock<std::mutex>& lock) {
    for (;; lock.lock()) {
      try {
        const ClipScope clips(Clips::deferred);
        return session_.order_for(keys);
      } catch (const UncheckedClip& clip) {
        lock.unlock();
        const std::lock_guard one_at_a_time(clips_mutex_);
        clip.check();
      }
    }
  }

  void note(int64_t replica, const std::string& text) {
    session_.progress().note(ready_.size() > 1 ? concat("replica ", replica, ": ", text) : text);
  }

  void set_ready(int64_t replica, bool ready) override {
    const std::lock_guard lock(health_mutex_);
    ready_[replica] = ready;
    if (ready) {
      have_loaded_.insert(replica);
    }
  }

  void restarts(int64_t replica, const Outcome& cause) override {
    const std::lock_guard lock(health_mutex_);
    ++restarts_;
    note(replica, cause.message + "; starting the ranks again");
  }

  void gives_up(int64_t replica, const Outcome& cause) override {
    const std::lock_guard lock(health_mutex_);
    if (++given_up_ < std::ssize(ready_) && have_loaded_.contains(replica)) {
      note(replica, cause.message + "; the other replicas go on alone");
      return;
    }
    breakdown_ = breakdown_.value_or(cause);
    backlog_.close(cause);
  }

  Options options_;
  Crew crew_;
  std::mutex clips_mutex_;
  std::mutex session_mutex_;
  Session session_;
  std::random_device entropy_;
  std::set<FileFormat> encodable_;
  std::deque<Bulk> fitting_;  // a dry run takes too long to make for every request
  Offer offer_;

  mutable std::mutex health_mutex_;
  std::vector<bool> ready_;
  std::set<int64_t> have_loaded_;
  int64_t restarts_ = 0;
  int64_t given_up_ = 0;
  std::optional<Outcome> breakdown_;

  Backlog backlog_;
  std::deque<Replica> replicas_;
};

Dispatcher::Dispatcher(const Options& options) : state_(std::make_unique<State>(options)) {}
Dispatcher::~Dispatcher() = default;

const Offer& Dispatcher::offer() const { return state_->offer(); }
Health Dispatcher::health() const { return state_->health(); }

CheckedRequest Dispatcher::check(json keys, const std::string& format) {
  return state_->check(std::move(keys), format);
}

void Dispatcher::require_room(const CheckedRequest& request) { state_->require_room(request); }

std::shared_ptr<Ticket> Dispatcher::submit(CheckedRequest request, Ticket::Listener listener) {
  return state_->backlog().submit(std::move(request), std::move(listener));
}

bool Dispatcher::cancel(Ticket& ticket) { return state_->backlog().cancel(ticket); }

}  // namespace weft
