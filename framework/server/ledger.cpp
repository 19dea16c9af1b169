#include "framework/server/ledger.h"

#include <algorithm>
#include <format>
#include <random>

#include "framework/server/http.h"

namespace weft {
namespace {

constexpr double kSecondsToFetch = 10;

std::string random_name() {
  std::random_device entropy;
  std::string name;
  for (int word = 0; word < 4; ++word) {
    name += std::format("{:08x}", entropy());
  }
  return name;
}

double seconds_since_end(const Entry& entry) {
  const Standing standing = entry.ticket->standing();
  return standing.has_ended() ? entry.ticket->age() - standing.seconds : 0;
}

/// Whether its client has had all that it will give.
bool is_spent(const Entry& entry) {
  const Standing standing = entry.ticket->standing();
  return entry.is_stored && standing.has_ended() &&
         (standing.phase != Phase::completed || entry.is_fetched());
}

int64_t stored_bytes_of(const Ticket& ticket) {
  int64_t bytes = 0;
  for (int64_t index = 0; index < ticket.summary().count; ++index) {
    std::error_code missing;
    const auto size = static_cast<int64_t>(file_size(ticket.file(index), missing));
    bytes += missing ? 0 : size;
  }
  return bytes;
}

}  // namespace

Tally Ledger::tally() {
  const std::lock_guard lock(mutex_);
  entries_.remove_if([&](const std::shared_ptr<Entry>& entry) {
    return entry->is_stored &&
           seconds_since_end(*entry) > static_cast<double>(limits().keep_seconds);
  });
  Tally tally;
  for (const std::shared_ptr<Entry>& entry : entries_) {
    const Phase phase = entry->ticket->standing().phase;
    if (entry->is_stored && phase == Phase::completed && entry->bytes == 0) {
      entry->bytes = stored_bytes_of(*entry->ticket);
    }
    tally.queued += phase == Phase::queued ? 1 : 0;
    tally.running += phase == Phase::running ? 1 : 0;
    tally.stored += entry->is_stored ? 1 : 0;
    tally.stored_bytes += entry->bytes;
  }
  return tally;
}

void Ledger::require_place_in_queue() {
  if (is_closed_) {
    throw HttpError(503, "shutting_down", "the server is shutting down");
  }
  if (const Tally now = tally(); now.queued + now.running >= limits().max_queue) {
    throw HttpError(429, "queue_full",
                    concat("the queue is full: serve.max_queue is ", limits().max_queue));
  }
}

void Ledger::make_room_in_store() {
  for (Tally now = tally();
       now.stored >= limits().max_stored || now.stored_bytes >= limits().max_stored_mib << 20;
       now = tally()) {
    const auto spent =
        std::ranges::find_if(entries_, [](const auto& entry) { return is_spent(*entry); });
    if (spent == entries_.end()) {
      throw HttpError(
          429, "store_full",
          concat("too many results wait to be fetched or deleted: serve.max_stored is ",
                 limits().max_stored, ", and serve.max_stored_mib is ", limits().max_stored_mib));
    }
    entries_.erase(spent);
  }
}

std::shared_ptr<Entry> Ledger::add(const Submission& submission, CheckedRequest request,
                                   Ticket::Listener listener) {
  const char* kind = submission.endpoint == Endpoint::videos ? "video_" : "image_";
  const nlohmann::json prompt = request.keys.value("prompt", nlohmann::json());
  auto entry = std::make_shared<Entry>();
  entry->id = submission.id.empty() ? kind + random_name() : submission.id;
  entry->secret = random_name();
  entry->endpoint = submission.endpoint;
  entry->is_stored = submission.is_stored;
  entry->prompt = prompt.is_string() ? prompt.get<std::string>() : "";
  entry->created_at = std::time(nullptr);
  entry->fetched = std::vector<std::atomic<bool>>(request.summary.count);
  const std::lock_guard lock(mutex_);
  require_place_in_queue();
  if (std::ranges::contains(entries_, entry->id, &Entry::id)) {
    throw HttpError(409, "duplicate_id", "request_id: " + entry->id + " is in use");
  }
  if (entry->is_stored) {
    make_room_in_store();
  }
  entry->ticket = dispatcher_->submit(std::move(request), std::move(listener));
  return entries_.emplace_back(std::move(entry));
}

std::shared_ptr<Entry> Ledger::find(std::string Entry::* name, const std::string& value) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(entries_, value, name);
  if (found == entries_.end()) {
    throw HttpError(404, "not_found",
                    "there is no such request; it may have been answered, deleted or expired");
  }
  return *found;
}

std::vector<std::shared_ptr<Entry>> Ledger::entries() {
  const std::lock_guard lock(mutex_);
  return {entries_.begin(), entries_.end()};
}

void Ledger::remove(const std::shared_ptr<Entry>& entry) {
  if (!entry->ticket->standing().has_ended()) {
    dispatcher_->cancel(*entry->ticket);
  }
  const std::lock_guard lock(mutex_);
  entries_.remove(entry);
}

bool Ledger::is_drained() {
  return std::ranges::all_of(entries(), [](const std::shared_ptr<Entry>& entry) {
    // A client that polls has yet to learn of a failure too.
    return entry->is_stored && (entry->is_fetched() || seconds_since_end(*entry) > kSecondsToFetch);
  });
}

}  // namespace weft
