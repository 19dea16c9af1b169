#pragma once

#include "framework/server/guard.h"
#include "framework/server/metrics.h"

namespace weft {

/// Answers HTTP requests with the work of a dispatcher. Any thread may use it.
class Routes {
 public:
  Routes(const Options& options, Guard guard) : guard_(std::move(guard)), dispatcher_(options) {}

  void answer(Exchange& exchange);

  Ledger& ledger() { return ledger_; }
  Health health() const { return dispatcher_.health(); }

 private:
  struct Call;

  void route(Exchange& exchange);
  void tell_health(const Call& call);
  void tell_metrics(const Call& call);
  void list_models(const Call& call);
  void show_model(const Call& call);
  void make_pictures(const Call& call);
  void make_video(const Call& call);
  void list_requests(const Call& call);
  void show_request(const Call& call);
  void delete_request(const Call& call);
  void download(const Call& call);
  void download_by_secret(const Call& call);

  Submission read_submission(Exchange& exchange, Endpoint endpoint);
  std::shared_ptr<Entry> accept(Submission submission);
  /// Returns when the request has completed, and throws if it ends otherwise.
  void await(Exchange& exchange, const Entry& entry, bool streams) const;

  Guard guard_;
  int64_t created_at_ = std::time(nullptr);
  Metrics metrics_;
  Dispatcher dispatcher_;
  Ledger ledger_{dispatcher_};
};

}  // namespace weft
