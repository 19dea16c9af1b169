#include "framework/launch/peer_watch.h"

#include <unistd.h>

#include <csignal>
#include <iostream>

#include "framework/launch/waiting.h"
#include "weft/error.h"

namespace weft {
namespace {

using namespace std::chrono_literals;

constexpr const char* kRulingKey = "ruling";  // a pulse that stands for the whole run
constexpr const char* kHeardKey = "heard";
constexpr const char* kSilenceMeans = "it was killed or stopped, or its machine cannot be reached";
constexpr auto kFarewell = 1s;

std::string pulse_key(int64_t rank) { return concat("pulse/", rank); }

bool is_under_nohup() {
  struct sigaction action{};
  return sigaction(SIGHUP, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

PeerWatch::PeerWatch(const Launch& launch, c10::intrusive_ptr<c10d::Store> store, Patience patience,
                     Vitals& vitals)
    : rank_(launch.rank),
      size_(launch.size),
      launcher_(launch.launcher),
      parent_(getppid()),
      store_(std::move(store)),
      patience_(patience),
      vitals_(&vitals),
      thread_([this] { watch(); }) {}

void PeerWatch::watch() {
  const Outcome ruling = with_own_part(rank_ == 0 ? rule() : follow());
  if (ruling.status != 0 && rank_ == 0 && isatty(STDERR_FILENO) != 0) {
    std::cerr << "\r\033[K";  // the progress bar
  }
  // A launcher ends every rank when one exits, so all print before any does.
  print_failure(ruling);
  if (rank_ == 0) {
    announce(ruling);
  } else {
    acknowledge();
  }
  if (ruling.status != 0) {
    std::_Exit(ruling.status);
  }
}

Outcome PeerWatch::with_own_part(Outcome ruling) const {
  // Where no collective fails, it takes a whole silence after waking to find the others gone.
  constexpr auto kSoonAfter = 2 * Patience::kSilence;
  if (ruling.status == Outcome::kFailed && woke_ && last_pulse_ - *woke_ < kSoonAfter) {
    ruling.message =
        concat("rank ", rank_, " had been stopped, and on continuing found that ", ruling.message);
  }
  return ruling;
}

Pulse PeerWatch::take_pulse() {
  const auto before = std::exchange(last_pulse_, std::chrono::steady_clock::now());
  if (last_pulse_ - before > Patience::kSilence) {
    woke_ = last_pulse_;
  }
  Pulse pulse = vitals_->take_pulse();
  // PR_SET_PDEATHSIG would also fire when the launcher's thread that started this process ends.
  if (getppid() != parent_ && !is_under_nohup()) {
    pulse.outcome = {Outcome::kFailed, "the process that started it has ended"};
  }
  return pulse;
}

Outcome PeerWatch::rule() {
  std::vector<std::string> keys;
  for (int64_t rank = 0; rank < size_; ++rank) {
    keys.push_back(pulse_key(rank));
    store_->compareSet(keys.back(), std::vector<uint8_t>(), Pulse().encode());  // if it is absent
  }
  pulses_.resize(size_);
  Referee referee(size_, patience_, kSilenceMeans);
  for (WakefulClock clock;; std::this_thread::sleep_for(kPulseInterval)) {
    std::ranges::transform(store_->multiGet(keys), pulses_.begin(), Pulse::decode);
    pulses_.front() = take_pulse();
    if (const auto ruling = referee.judge(pulses_, clock.now())) {
      return *ruling;
    }
    Pulse run = pulses_.front();
    run.ended = false;
    store_->set(kRulingKey, run.encode());
    note_absence(clock.now());
  }
}

void PeerWatch::note_absence(WakefulClock::Time now) {
  if (now > 10s && !std::exchange(noted_absence_, true) &&
      !std::ranges::all_of(pulses_, &Pulse::has_arrived)) {
    std::cerr << concat("waiting for the ", size_, " ranks that ", launcher_,
                        "'s variables announce; ",
                        std::ranges::count_if(pulses_, &Pulse::has_arrived),
                        " so far. WEFT_LAUNCHER=none ignores the variables.\n");
  }
}

void PeerWatch::announce(const Outcome& ruling) {
  store_->set(kRulingKey, Pulse{.ended = true, .outcome = ruling}.encode());
  // Ranks that are on their way should learn of a failure too, and no rank may miss a success.
  const bool lingers = ruling.status == 0 || (ruling.status != Outcome::kInterrupted &&
                                              !std::ranges::all_of(pulses_, &Pulse::has_arrived));
  holds_within(lingers ? Patience::kGrace : kFarewell,
               [&] { return store_->add(kHeardKey, 0) == size_ - 1; });
}

Outcome PeerWatch::follow() {
  Pulse run;
  for (;; std::this_thread::sleep_for(kPulseInterval)) {
    const Pulse own = take_pulse();
    const auto exchange = [store = store_, key = pulse_key(rank_), own] {
      try {
        store->set(key, own.encode());
        return std::optional(Pulse::decode(store->get(kRulingKey)));
      } catch (const c10::Error&) {
        return std::optional<Pulse>();
      }
    };
    const auto answer = result_within(Patience::kSilence, exchange).value_or(std::nullopt);
    if (!answer) {
      return own.is_culprit() ? blame(rank_, own)
                              : with_advice(silence_of(0, kSilenceMeans), run.advice);
    }
    run = *answer;
    if (run.ended) {
      return run.outcome;
    }
  }
}

void PeerWatch::acknowledge() {
  // Staying until the store closes also keeps this rank's next run from coming to the same store.
  result_within(kFarewell, [store = store_] {
    try {
      store->add(kHeardKey, 1);
      store->wait({"never set"});
    } catch (const c10::Error&) {  // it has closed
    }
    return true;
  });
}

}  // namespace weft
