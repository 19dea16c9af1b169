#include "framework/server/routes.h"

#include <algorithm>
#include <iostream>

#include "framework/server/form.h"
#include "framework/server/page.h"
#include "framework/server/target.h"
#include "framework/server/views.h"
#include "framework/session/failure.h"
#include "framework/system/text.h"

namespace weft {
namespace {

using nlohmann::json;

constexpr std::chrono::milliseconds kClientWatchInterval{20};

int64_t whole_number(const std::string& text, const std::string& name, Bounds<int64_t> bounds) {
  const auto number = number_in<int64_t>(text);
  if (!number || *number < bounds.min || *number > bounds.max) {
    throw InputError(name, ": expected ", bounds.min, " to ", bounds.max);
  }
  return *number;
}

void respond(Exchange& exchange, const json& value, int status = 200) {
  exchange.respond({.status = status, .body = json_text(value)});
}

HttpError current_error(const Offer& offer) {
  try {
    throw;
  } catch (const HttpError& error) {
    return error;
  } catch (const std::exception&) {
    const auto [status, message] = current_failure();
    const bool is_refusal = status == Outcome::kBadInput;
    return {is_refusal ? 400 : 500, is_refusal ? "invalid_request" : "internal_error",
            without_folders(message, offer.paths)};
  }
}

/// A prompt is never logged, and the rest is one line whatever it holds.
void log_end(const Summary& summary, const Standing& standing) {
  std::cerr << concat(
      summary.count, " of ", summary.width, "x", summary.height,
      summary.frames > 1 ? concat(", ", summary.frames, " frames") : "", ", seed ", summary.seed,
      ": ", phase_name(standing.phase), " after ", duration_text(standing.seconds),
      standing.phase == Phase::failed ? ": " + json_text(standing.failure.message) : "", "\n");
}

void send_pictures(Exchange& exchange, const Entry& entry, bool streams) {
  const std::string origin =
      (exchange.header("X-Forwarded-Proto") == "https" ? "https://" : "http://") +
      exchange.header("Host");
  const int64_t count = entry.ticket->summary().count;
  json view = pictures_view(entry);
  if (streams) {
    view["type"] =
        entry.endpoint == Endpoint::edits ? "image_edit.completed" : "image_generation.completed";
    view["created_at"] = entry.created_at;
    for (int64_t index = 0; index < count; ++index) {
      std::string text;
      append_picture(text, view, entry, index, origin);
      exchange.send_event(view["type"], text);
    }
    return;
  }
  Response response{.body = R"({"data":[)"};
  for (int64_t index = 0; index < count; ++index) {
    response.body += index > 0 ? "," : "";
    append_picture(response.body, json::object(), entry, index, origin);
  }
  response.body += "]," + json_text(view).substr(1);
  exchange.respond(response);
}

void send_result(Exchange& exchange, Entry& entry, const std::string& number) {
  const Ticket& ticket = *entry.ticket;
  const int64_t index = whole_number(number, "index", {0, ticket.summary().count - 1});
  if (const Phase phase = ticket.standing().phase; phase != Phase::completed) {
    throw HttpError(409, "not_completed", "there is no result: the status is " + phase_name(phase));
  }
  const std::string& format = ticket.summary().format;
  exchange.respond({.type = format == "safetensors" ? "application/octet-stream"
                            : format == "mp4"       ? "video/mp4"
                                                    : "image/" + format,
                    .file = ticket.file(index)});
  if (exchange.method() == "GET") {
    entry.fetched[index] = true;
  }
}

}  // namespace

struct Routes::Call : Target {
  explicit Call(Exchange& exchange) : Target(exchange.target()), exchange(exchange) {}

  /// Of /v1/videos/ID and the like.
  const std::string& kind() const { return names.at(2); }
  const std::string& id() const { return names.at(3); }

  Exchange& exchange;
};

void Routes::answer(Exchange& exchange) {
  try {
    route(exchange);
  } catch (const std::exception&) {
    const HttpError error = current_error(dispatcher_.offer());
    metrics_.count_refusal(error.status);
    exchange.respond(error_response(error));
  }
}

void Routes::route(Exchange& exchange) {
  struct Route {
    const char* method;
    const char* pattern;
    void (Routes::*handle)(const Call&);
    bool needs_key = true;
  };
  static const std::vector<Route> routes = {
      {"POST", "/v1/images/generations", &Routes::make_pictures},
      {"POST", "/v1/images/edits", &Routes::make_pictures},
      {"POST", "/v1/videos", &Routes::make_video},
      {"GET", "/v1/videos", &Routes::list_requests},
      {"GET", "/v1/videos/*", &Routes::show_request},
      {"GET", "/v1/videos/*/content", &Routes::download},
      {"DELETE", "/v1/videos/*", &Routes::delete_request},
      {"GET", "/v1/requests", &Routes::list_requests},
      {"GET", "/v1/requests/*", &Routes::show_request},
      {"DELETE", "/v1/requests/*", &Routes::delete_request},
      {"GET", "/v1/models", &Routes::list_models},
      {"GET", "/v1/models/*", &Routes::show_model},
      {"GET", "/metrics", &Routes::tell_metrics},
      {"GET", "/health", &Routes::tell_health, false},
      {"GET", "/results/*/*", &Routes::download_by_secret, false}};

  guard_.require_own_site(exchange);
  const Call call(exchange);
  const std::string method = exchange.method() == "HEAD" ? "GET" : exchange.method();
  if (const auto part = page_part(call.path); part && method == "GET") {
    exchange.respond(*part);
    return;
  }
  bool knows_path = false;
  for (const Route& route : routes) {
    if (!call.fits(route.pattern)) {
      continue;
    }
    knows_path = true;
    if (method == route.method) {
      if (route.needs_key) {
        guard_.require_key(exchange);
      }
      (this->*route.handle)(call);
      return;
    }
  }
  throw knows_path ? HttpError(405, "method_not_allowed", "this path takes another method")
                   : HttpError(404, "not_found", "there is nothing at this path");
}

void Routes::tell_health(const Call& call) {
  const Health now = health();
  const bool is_ready = now.ready > 0 && !ledger_.is_closed();
  const char* hindrance = ledger_.is_closed() ? "draining"
                          : now.restarts > 0  ? "restarting"
                                              : "loading";
  respond(
      call.exchange,
      {{"ready", is_ready}, {"status", is_ready ? "ok" : hindrance}, {"replicas_ready", now.ready}},
      is_ready ? 200 : 503);
}

void Routes::tell_metrics(const Call& call) {
  call.exchange.respond({.type = "text/plain; version=0.0.4; charset=utf-8",
                         .body = metrics_.text(health(), ledger_.tally())});
}

void Routes::list_models(const Call& call) {
  respond(call.exchange, {{"object", "list"},
                          {"data", json::array({model_view(dispatcher_.offer(), created_at_)})}});
}

void Routes::show_model(const Call& call) {
  const Offer& offer = dispatcher_.offer();
  if (call.id() != offer.model) {
    throw HttpError(404, "model_not_found", "this server has only " + offer.model);
  }
  respond(call.exchange, model_view(offer, created_at_));
}

Submission Routes::read_submission(Exchange& exchange, Endpoint endpoint) {
  ledger_.require_place_in_queue();
  const Offer& offer = dispatcher_.offer();
  const Body body = exchange.read_body(offer.serve.max_body_mib << 20);
  return translate(endpoint, read_fields(exchange.header("Content-Type"), body.bytes), offer);
}

std::shared_ptr<Entry> Routes::accept(Submission submission) {
  const Offer& offer = dispatcher_.offer();
  CheckedRequest request;
  try {
    request = dispatcher_.check(std::move(submission.keys), submission.format);
  } catch (const InputError& error) {
    std::vector<std::string> paths = offer.paths;
    paths.emplace_back(submission.inputs ? submission.inputs->path() / "" : "");
    throw InputError(without_folders(error.what(), paths));
  }
  require_within_limits(request.summary, offer.serve);
  dispatcher_.require_room(request);
  request.inputs = submission.inputs;
  Warnings& warnings = request.summary.warnings;
  for (std::string& warning : warnings) {
    warning = without_folders(warning, offer.paths);
  }
  warnings.insert(warnings.end(), submission.warnings.begin(), submission.warnings.end());
  const auto listener = [this, summary = request.summary](const Standing& standing) {
    if (standing.has_ended()) {
      metrics_.count_end(standing);
      log_end(summary, standing);
    }
  };
  return ledger_.add(submission, std::move(request), listener);
}

void Routes::await(Exchange& exchange, const Entry& entry, bool streams) const {
  Standing standing = entry.ticket->await_end(kClientWatchInterval);
  for (json told; !standing.has_ended() && !exchange.client_has_left();
       standing = entry.ticket->await_end(kClientWatchInterval)) {
    if (streams) {
      json view = request_view(entry, dispatcher_.offer());
      view["type"] = "progress";
      if (std::exchange(told, view) != view) {
        exchange.send_event("progress", json_text(view));
      }
    }
  }
  if (standing.phase == Phase::failed) {
    throw HttpError(500, "generation_failed",
                    without_folders(standing.failure.message, dispatcher_.offer().paths));
  }
  if (standing.phase != Phase::completed) {
    throw HttpError(409, "cancelled", "the request was cancelled");
  }
}

void Routes::make_pictures(const Call& call) {
  Submission submission = read_submission(
      call.exchange, call.id() == "edits" ? Endpoint::edits : Endpoint::generations);
  const bool streams = submission.streams;
  const std::shared_ptr<Entry> entry = accept(std::move(submission));
  try {
    await(call.exchange, *entry, streams);
  } catch (...) {
    ledger_.remove(entry);
    throw;
  }
  if (!entry->is_stored) {
    ledger_.remove(entry);
  }
  send_pictures(call.exchange, *entry, streams);
}

void Routes::make_video(const Call& call) {
  const std::shared_ptr<Entry> entry = accept(read_submission(call.exchange, Endpoint::videos));
  respond(call.exchange, request_view(*entry, dispatcher_.offer()));
}

void Routes::list_requests(const Call& call) {
  std::vector<std::shared_ptr<Entry>> entries = ledger_.entries();
  std::erase_if(entries, [&](const std::shared_ptr<Entry>& entry) {
    return call.kind() == "videos" && entry->endpoint != Endpoint::videos;
  });
  if (call.parameter("order", "desc") != "asc") {
    std::ranges::reverse(entries);
  }
  auto next = entries.begin();
  if (call.query.contains("after")) {
    next = std::ranges::find(entries, call.query.at("after"), &Entry::id);
    if (next++ == entries.end()) {
      throw InputError("after: there is no such request");
    }
  }
  const int64_t limit = whole_number(call.parameter("limit", "100"), "limit", {1, 100});
  json page = json::array();
  for (; next != entries.end() && std::ssize(page) < limit; ++next) {
    page.push_back(request_view(**next, dispatcher_.offer()));
  }
  respond(call.exchange, {{"object", "list"},
                          {"data", page},
                          {"first_id", page.empty() ? json() : page.front()["id"]},
                          {"last_id", page.empty() ? json() : page.back()["id"]},
                          {"has_more", next != entries.end()}});
}

void Routes::show_request(const Call& call) {
  const json view = request_view(*ledger_.find(&Entry::id, call.id()), dispatcher_.offer());
  call.exchange.respond({.body = json_text(view), .headers = {{"OpenAI-Poll-After-Ms", "250"}}});
}

void Routes::delete_request(const Call& call) {
  const std::shared_ptr<Entry> entry = ledger_.find(&Entry::id, call.id());
  ledger_.remove(entry);
  respond(call.exchange,
          {{"id", entry->id},
           {"object", entry->endpoint == Endpoint::videos ? "video.deleted" : "image.deleted"},
           {"deleted", true},
           {"step", entry->ticket->standing().step}});
}

void Routes::download(const Call& call) {
  if (call.parameter("variant", "video") != "video") {
    throw InputError("variant: expected video; the server makes no thumbnails");
  }
  send_result(call.exchange, *ledger_.find(&Entry::id, call.id()), call.parameter("index", "0"));
}

void Routes::download_by_secret(const Call& call) {
  send_result(call.exchange, *ledger_.find(&Entry::secret, call.names.at(2)),
              call.names.at(3).substr(0, call.names.at(3).find('.')));
}

}  // namespace weft
