#pragma once

#include "framework/engine/engine.h"

namespace weft {

using Report = nlohmann::ordered_json;

/// The degrees under "plan", and the rest beside it.
Report report_arrangement(const Arrangement& arrangement);
/// A report with no requests yet.
Report start_report(const Arrangement& arrangement, const std::string& device);
/// One entry of a report's "requests", without its output.
Report report_request(const Order& order, const Seconds& seconds, const SkippedSteps& skipped);
Report report_ranks(const std::vector<RankUsage>& ranks);
std::string report_text(const Report& report);

}  // namespace weft
