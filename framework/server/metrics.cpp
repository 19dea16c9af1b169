#include "framework/server/metrics.h"

namespace weft {
namespace {

std::string heading(const std::string& name, const char* type, const std::string& help) {
  return concat("# HELP weft_", name, " ", help, "\n# TYPE weft_", name, " ", type, "\n");
}

std::string single(const std::string& name, const char* type, const char* help, int64_t value) {
  return concat(heading(name, type, help), "weft_", name, " ", value, "\n");
}

}  // namespace

void Metrics::Histogram::add(double seconds) {
  for (size_t bucket = 0; bucket < kBounds.size(); ++bucket) {
    within[bucket] += seconds <= kBounds[bucket] ? 1 : 0;
  }
  ++count;
  sum += seconds;
}

std::string Metrics::Histogram::text(const std::string& name, const std::string& help) const {
  std::string text = heading(name, "histogram", help);
  for (size_t bucket = 0; bucket < kBounds.size(); ++bucket) {
    text += concat("weft_", name, "_bucket{le=\"", kBounds[bucket], "\"} ", within[bucket], "\n");
  }
  return concat(text, "weft_", name, "_bucket{le=\"+Inf\"} ", count, "\nweft_", name, "_sum ",
                std::fixed, sum, "\nweft_", name, "_count ", count, "\n");
}

void Metrics::count_end(const Standing& standing) {
  const std::lock_guard lock(mutex_);
  ++ends_[standing.phase];
  if (standing.phase == Phase::completed) {
    waits_.add(standing.waited);
    durations_.add(standing.seconds);
  }
}

void Metrics::count_refusal(int status) {
  const std::lock_guard lock(mutex_);
  ++refusals_[status];
}

std::string Metrics::text(const Health& health, const Tally& tally) const {
  const std::lock_guard lock(mutex_);
  std::string text = heading("requests_total", "counter", "Accepted requests that have ended.");
  for (const auto& [phase, count] : ends_) {
    text += concat("weft_requests_total{status=\"", phase_name(phase), "\"} ", count, "\n");
  }
  text += heading("http_errors_total", "counter", "Answers that told of an error.");
  for (const auto& [status, count] : refusals_) {
    text += concat("weft_http_errors_total{code=\"", status, "\"} ", count, "\n");
  }
  return text + single("steps_total", "counter", "Denoising steps that were taken.", health.steps) +
         single("requests_queued", "gauge", "Requests that wait for a replica.", tally.queued) +
         single("requests_running", "gauge", "Requests that have begun.", tally.running) +
         single("stored_requests", "gauge", "Requests whose results are kept.", tally.stored) +
         single("stored_bytes", "gauge", "The size of their results.", tally.stored_bytes) +
         single("replicas", "gauge", "Copies of the mesh.", health.replicas) +
         single("replicas_ready", "gauge", "Those that could take a request.", health.ready) +
         single("restarts_total", "counter", "Restarts of a replica's ranks.", health.restarts) +
         waits_.text("queue_seconds", "The time that completed requests waited.") +
         durations_.text("request_seconds", "The time from acceptance to completion.");
}

}  // namespace weft
