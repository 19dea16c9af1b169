#pragma once

#include "framework/engine/order.h"
#include "framework/job/job_document.h"

// For a job whose requests are not known when it loads. Its one request holds their defaults.
namespace weft {

/// Requests that between them call for every component that a later one may.
std::vector<Settings> foreseen_requests(const Job& job);

/// Typical orders to plan for: the defaults, with a blank for any input that must be given; and
/// then the same with each adapter that the job lists.
std::vector<Order> sample_orders(const Job& job, const Blueprint& blueprint, const Settings& base);

/// The defaults, under the keys of the job's request, but without that request's inputs.
nlohmann::json lent_keys(const JobDocument& document);

/// A default such as `strength` may be for another pipeline than a request takes. Drops the one
/// that the error calls unknown, if there is one. The sample has shown that none is misspelt.
bool drop_unknown_default(nlohmann::json& defaults, const InputError& error);

/// Throws an InputError if the request calls for a part of the model that is not loaded.
void require_loaded(const Settings& request, const Blueprint& blueprint);

}  // namespace weft
