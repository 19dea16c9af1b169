#include "framework/dispatch/served_rank.h"

#include <fcntl.h>

#include "framework/dispatch/line.h"
#include "framework/engine/worker.h"
#include "framework/session/failure.h"
#include "framework/session/session.h"
#include "framework/system/bell.h"

namespace weft {
namespace {

using nlohmann::json;

/// Writes a result where the dispatcher asked, and tells it so.
class Reply : public Destination {
 public:
  Reply(Line& line, const json& assignment, Order order)
      : line_(&line),
        number_(assignment["number"]),
        file_(assignment["file"]),
        order_(std::move(order)) {}

  void deliver(const Denoised& denoised, const Fill& fill) override {
    try {
      const double seconds =
          fill(Descriptor(open(file_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)));
      Report report = report_request(order_, denoised.seconds, denoised.skipped);
      report["seconds"]["write"] = seconds;
      line_->send({{"number", number_}, {"report", report}});
    } catch (const std::exception&) {
      line_->send({{"number", number_}, {"failure", current_failure()}});
    }
  }

 private:
  Line* line_;
  int64_t number_;
  std::string file_;
  Order order_;
};

/// This rank's part in one result. It tells the dispatcher of the progress, and stops when that
/// cancels: on all ranks at the same step, so that none is left waiting for another.
class Turn : public Observer {
 public:
  Turn(Session& session, Worker& worker, Line& line, json assignment)
      : session_(&session), worker_(&worker), line_(&line), assignment_(std::move(assignment)) {}

  /// Returns a failure that the other ranks may have to know of.
  Outcome take() {
    try {
      Order order = session_->order_for(assignment_["keys"]);
      choose_draw(order, assignment_["index"]);
      stop_together_if_cancelled();  // this also shows that all ranks are there
      worker_->make(order, *this, std::make_shared<Reply>(*line_, assignment_, order));
      return {};
    } catch (const PeerLost&) {
      throw;
    } catch (const std::exception&) {
      session_->device().synchronize();  // throws if the device is beyond use
      session_->device().release_buffers();
      return decodes_alone() ? Outcome() : current_failure();  // the reply has told of that
    }
  }

  void begin(const std::string& stage) override {
    stage_ = stage;
    is_decoding_ = is_decoding_ || stage == "decoding";  // an offloaded part may load after that
    session_->crew().vitals().begin(stage);
    tell();
  }

  void stepped(int64_t done, int64_t /*total*/) override {
    step_ = done;
    session_->device().synchronize();  // or the host would be many steps ahead of it
    if (done == 0) {
      begin("denoising");
    } else {
      tell();
    }
    stop_together_if_cancelled();
  }

  void poll() override {
    session_->crew().vitals().advance();
    if (decodes_alone() && is_cancelled()) {
      throw std::runtime_error("cancelled");
    }
  }

 private:
  bool leads() const { return session_->crew().mesh_rank() == 0; }
  bool decodes_alone() const {
    const Layout& layout = session_->layout();
    return is_decoding_ &&
           (layout.degrees.ranks() == 1 || !layout.modules.contains(Role::autoencoder));
  }

  void tell() const {
    if (leads()) {
      line_->send({{"number", assignment_["number"]}, {"stage", stage_}, {"step", step_}});
    }
  }

  /// Nothing else is sent to a rank that has not rested.
  bool is_cancelled() const { return leads() && await_readable({line_->number()}, {})[0]; }

  void stop_together_if_cancelled() const {
    if (worker_->leaders_word(is_cancelled() ? 1 : 0) != 0) {
      throw std::runtime_error("cancelled");
    }
  }

  Session* session_;
  Worker* worker_;
  Line* line_;
  json assignment_;
  std::string stage_;
  bool is_decoding_ = false;
  int64_t step_ = 0;
};

}  // namespace

Outcome serve_as_rank(const Options& options, Crew& crew) {
  if (crew.decides() || crew.launch() != nullptr) {
    throw InputError("weft rank is for weft serve and the C++ API to start; see weft --help");
  }
  Session session(options, crew, MissingWeights::refuse);
  const Engine engine = session.load();
  Line line(STDIN_FILENO);
  Worker worker(engine);
  const auto rest = [&](const Outcome& outcome) {
    line.send({{"rested", outcome}});
    crew.vitals().begin("idle");
  };
  rest({});
  while (std::optional<json> message = line.receive()) {
    if (!message->contains("cancel")) {
      rest(Turn(session, worker, line, std::move(*message)).take());
    }
  }
  return {};
}

}  // namespace weft
