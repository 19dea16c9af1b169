#pragma once

#include "framework/engine/worker.h"
#include "framework/session/session.h"

// How `run` and `decode` turn orders into files, and tell the user of them.
namespace weft {

/// Relative to the working directory, if the file lies below it.
std::string shown(const std::filesystem::path& file);

/// Throws an InputError if an output cannot be written, or has no working encoder.
void check_outputs(const std::vector<Order>& orders);

/// Says what is about to be made, and gives the order's warnings.
void announce_order(Session& session, const std::string& title, const Order& order);

/// Writes the order's file, and returns the name that it got, which is none of `reserved`.
std::filesystem::path write_output(const Session& session, const Order& order,
                                   const Destination::Fill& fill,
                                   const std::set<std::filesystem::path>& reserved = {});

/// Prints a written file's name, and adds it to the report.
void announce_output(Session& session, const Order& order, const Denoised& denoised,
                     const std::filesystem::path& file);

}  // namespace weft
