#pragma once

#include "framework/engine/report.h"

// The file that --report names. It may be a pipe or /dev/stdout.
namespace weft {

/// In a replica's entry for a request: the place of its order in the job.
constexpr const char* kPlaceKey = "place";

/// A report replaces an earlier report, but nothing else that a slip of the hand might name.
void check_report_file(const std::filesystem::path& file, const std::vector<Order>& orders);

/// The requests of the report that is already there, if any.
Report earlier_requests(const std::filesystem::path& file);

/// One report from the replicas' own, which are the texts that are not empty. Its requests are in
/// the job's order.
Report join_replicas(const std::vector<std::string>& texts);

void write_report_file(const std::filesystem::path& file, const Report& report);

}  // namespace weft
