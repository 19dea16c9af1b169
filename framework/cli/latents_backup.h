#pragma once

#include "framework/engine/engine.h"
#include "framework/engine/order.h"
#include "framework/session/options.h"

namespace weft {

/// An order's latents in a file, until its output is whole. They are saved before decoding, not
/// after a failure, because a process that runs out of memory is killed without notice.
class LatentsBackup {
 public:
  /// Tries the output's folder, the working directory and the temporary folder. It replaces no
  /// file, takes none of the identities in `reserved`, and does not fail. It keeps references.
  LatentsBackup(const Options& options, const Order& order, const Denoised& denoised,
                const std::set<std::filesystem::path>& reserved);

  /// For a file that could not be written, or has gone with its folder.
  void save_if_missing();
  void discard() const;
  /// Lines to end an error with: where the latents are, and the command that decodes them.
  std::string advice() const;

 private:
  const Options* options_;
  const Order* order_;
  std::string bytes_;
  const std::set<std::filesystem::path>* reserved_;
  std::filesystem::path file_;  // empty if no place would do
  std::string problem_;
};

/// Once an order's output is whole: removes the latents that a killed run left beside it, if they
/// were made with the very same settings.
void discard_earlier_backup(const Order& order);

}  // namespace weft
