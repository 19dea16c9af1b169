#pragma once

#include "framework/engine/order.h"
#include "framework/media/latents_file.h"

namespace weft {

/// The latents of an earlier run, and the way back from its settings to its order. Whatever does
/// not fit is an InputError that names the file.
class SavedLatents {
 public:
  explicit SavedLatents(const std::filesystem::path& file);

  /// With no batch axis.
  Tensor latents() const { return file_.latents()[0]; }
  /// The format in which the run drew its noise.
  at::ScalarType noise_dtype(const Blueprint& blueprint) const;

  /// Where the run left its noise. Empty if that is not known, or the order has another seed.
  std::string noise_state(const Order& order) const;
  /// The job on one rank, with the run's format for the autoencoder unless it asks for another.
  Job decoding_job(Job job) const;
  /// The run's order, under those keys of the job's one request that bear on decoding.
  Order order(const Job& job, const Blueprint& blueprint) const;

 private:
  Settings recorded() const { return {file_.settings, origin_}; }
  /// The recorded keys that belong to a request, and the warnings that they cause by themselves.
  nlohmann::json recorded_request(const Blueprint& blueprint, Warnings& warnings) const;
  void require_fit(const Order& order) const;

  std::string origin_;
  LatentsFile file_;
};

}  // namespace weft
