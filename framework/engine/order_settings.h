#pragma once

#include "framework/engine/order.h"

// What a result's file says of how it was made.
namespace weft {

/// The setting that says which of its request's results a file holds, if there are several.
constexpr const char* kIndexKey = "image_index";

/// The setting that holds the sides and the length that were asked for, if the result has others.
constexpr const char* kAskedKey = "asked";

/// Of a request that has been checked.
std::string settings_of(const Settings& request, const Order& order, const Job& job,
                        const Blueprint& blueprint);

void amend_settings(Order& order, const nlohmann::json& changes);

}  // namespace weft
