#include "framework/launch/pulse.h"

#include <nlohmann/json.hpp>

#include "framework/launch/interrupt.h"
#include "framework/parallel/group.h"

namespace weft {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pulse, beats, progress, stage, waits, interrupted, ended,
                                   outcome, advice)

std::vector<uint8_t> Pulse::encode() const { return nlohmann::json::to_cbor(*this); }

Pulse Pulse::decode(std::span<const uint8_t> bytes) {
  return nlohmann::json::from_cbor(bytes.begin(), bytes.end(), /*strict=*/false);
}

void Vitals::change(const std::function<void(Pulse&)>& edit) {
  const std::lock_guard lock(mutex_);
  ++pulse_.progress;
  edit(pulse_);
}

void Vitals::advance() {
  change([](Pulse& /*pulse*/) {});
}

void Vitals::begin(const std::string& stage) {
  change([&](Pulse& pulse) { pulse.stage = stage; });
  tell_();
}

void Vitals::advise(const std::string& advice) {
  change([&](Pulse& pulse) { pulse.advice = advice; });
  tell_();
}

void Vitals::end(const Outcome& outcome) {
  change([&](Pulse& pulse) {
    pulse.ended = true;
    pulse.outcome = outcome;
  });
  tell_();
}

void Vitals::set_waits(bool waits) {
  change([&](Pulse& pulse) { pulse.waits = waits; });
}

Pulse Vitals::take_pulse() {
  const std::lock_guard lock(mutex_);
  ++pulse_.beats;
  Pulse pulse = pulse_;
  pulse.waits = pulse.waits || waits_for_peers();
  pulse.interrupted = interrupt_requested();
  return pulse;
}

}  // namespace weft
