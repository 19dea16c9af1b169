#include "framework/cli/latents_backup.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "framework/media/latents_file.h"
#include "framework/session/delivery.h"
#include "framework/system/whole_file.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

/// As one word of a shell's command.
std::string shell_word(const std::string& word) {
  const bool plain = std::ranges::all_of(word, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("/._-=,+").contains(static_cast<char>(letter));
  });
  return plain ? word : concat("'", boost::replace_all_copy(word, "'", R"('\'')"), "'");
}

std::string shell_path(const std::string& path) {
  return shell_word(path.starts_with('-') ? "./" + path : path);
}

/// With those of the run's options that bear on decoding. The file has the request's.
std::string decode_line(const Options& run, const fs::path& latents, const fs::path& output) {
  std::string line =
      concat("weft decode ", run.job_file.empty() ? "" : shell_path(run.job_file) + " ",
             shell_path(shown(latents)), " -o ", shell_path(shown(output)));
  if (run.model) {
    line += " --model " + shell_path(*run.model);
  }
  for (const std::string& assignment : run.assignments) {
    if (assignment.starts_with("model") || assignment.starts_with("vae")) {
      line += " --set " + shell_word(assignment);
    }
  }
  for (const std::string& folder : run.plugin_dirs) {
    line += " --plugin-dir " + shell_path(folder);
  }
  return line;
}

std::string backup_name(const Order& order) {
  constexpr size_t kLongestStem = 200;
  const std::string stem = order.output.stem();
  return (stem.size() > kLongestStem ? "weft" : stem) + ".latents.safetensors";
}

}  // namespace

void discard_earlier_backup(const Order& order) try {
  const fs::path file = order.output.parent_path() / backup_name(order);
  if (fs::exists(file) && LatentsFile(file).is_backup_of(order.settings)) {
    fs::remove(file);
  }
} catch (
    const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it is another's file, and stays
}

LatentsBackup::LatentsBackup(const Options& options, const Order& order, const Denoised& denoised,
                             const std::set<fs::path>& reserved)
    : options_(&options),
      order_(&order),
      bytes_(encode_latents(denoised.latents, order.settings, denoised.noise.state())),
      reserved_(&reserved) {
  save_if_missing();
}

void LatentsBackup::save_if_missing() {
  std::error_code ignored;
  if (fs::exists(file_, ignored)) {
    return;
  }
  file_.clear();
  for (const fs::path& folder :
       {order_->output.parent_path(), fs::path("."), fs::temp_directory_path(ignored)}) {
    try {
      file_ = write_whole_file(folder / backup_name(*order_), bytes_, IfExists::number, *reserved_);
      return;
    } catch (const std::exception& error) {
      problem_ = error.what();
    }
  }
}

void LatentsBackup::discard() const {
  std::error_code ignored;
  fs::remove(file_, ignored);
}

std::string LatentsBackup::advice() const {
  if (file_.empty()) {
    return "\nThe latents could not be saved: " + problem_;
  }
  return concat("\nThe latents are saved in ", shown(file_), ". To decode them:\n  ",
                decode_line(*options_, file_, order_->output));
}

}  // namespace weft
