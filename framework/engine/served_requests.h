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

/// For a request of these `own` keys: the defaults, under the keys of the job's request, but
/// without that request's inputs, or its lists for another number of controls.
nlohmann::json lent_keys(const JobDocument& document, const nlohmann::json& own);

/// Throws an InputError if the request calls for a part of the model that is not loaded.
void require_loaded(const Settings& request, const Blueprint& blueprint);

}  // namespace weft
