#include "framework/cli/commands.h"
#include "framework/session/delivery.h"

namespace weft {
namespace {

// With the keys below them.
constexpr std::array kDecodingKeys = {"request",         "defaults",        "vae",
                                      "model.path",      "model.pipeline",  "model.controlnet",
                                      "model.device",    "model.dtype",     "model.vae_dtype",
                                      "model.files.vae", "parallel.threads"};

/// A job file may hold others for its runs, but one that is set for this command is a mistake.
void warn_of_denoising_keys(const Options& options, Order& order) {
  for (const std::string& assignment : options.assignments) {
    const std::string key = assignment.substr(0, assignment.find('='));
    if (std::ranges::none_of(kDecodingKeys,
                             [&](const char* own) { return key.starts_with(own); })) {
      order.warnings.push_back(key + " has no effect on decoding");
    }
  }
}

class DecodedFile : public Destination {
 public:
  explicit DecodedFile(Session& session) : session_(&session) {}

  void deliver(const Denoised& denoised, const Fill& fill) override {
    const Order& order = session_->orders().front();
    announce_output(*session_, order, denoised, write_output(*session_, order, fill));
  }

 private:
  Session* session_;
};

}  // namespace

Outcome decode_command(const Options& options, Crew& crew) {
  const SavedLatents saved(options.latents_file);
  Session session(options, crew, MissingWeights::refuse, &saved);
  Order& order = session.orders().front();
  warn_of_denoising_keys(options, order);
  check_outputs(session.orders());

  const Engine engine = session.load();
  announce_order(session, options.latents_file, order);
  Worker worker(engine);
  worker.decode(order,
                engine.restore(order, saved.latents(), saved.noise_dtype(session.blueprint()),
                               saved.noise_state(order)),
                session.progress(), std::make_shared<DecodedFile>(session));
  worker.finish();
  session.finish_report(engine);
  return {};
}

}  // namespace weft
