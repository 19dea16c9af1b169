#include "framework/session/progress.h"

#include <unistd.h>

#include <cmath>
#include <format>
#include <iostream>

#include "framework/launch/interrupt.h"
#include "framework/planning/hardware.h"
#include "framework/system/text.h"
#include "weft/error.h"

namespace weft {

constexpr const char* kClearLine = "\r\033[K";

Progress::Progress(bool speaks, Vitals& vitals)
    : speaks_(speaks), terminal_(speaks && isatty(STDERR_FILENO) != 0), vitals_(&vitals) {}

void Progress::speak_among_others(const std::string& prefix) {
  prefix_ = prefix;
  speaks_ = true;
  terminal_ = false;
}

void Progress::clear() const {
  if (terminal_) {
    std::cerr << kClearLine;
  }
}

void Progress::note(const std::string& line) {
  if (speaks_) {
    std::cerr << concat(terminal_ ? kClearLine : "", prefix_, line, "\n");
  }
  last_line_ = Clock::now();
}

void Progress::begin(const std::string& stage) {
  vitals_->begin(stage);
  if (terminal_) {
    clear();
    std::cerr << stage << "...";
  }
}

void Progress::stepped(int64_t done, int64_t total) {
  if (done == 0) {
    vitals_->begin("denoising");
  }
  show_bar("step", done, total);
}

void Progress::decoded(const std::string& unit, int64_t done, int64_t total) {
  if (total > 1) {
    show_bar(unit, done, total);
  }
}

void Progress::downloaded(const DownloadState& state) {
  const auto [done, total, speed] = state;
  show(done / total, concat(size_text(done), " of ", size_text(total),
                            speed > 0 ? concat(", ", size_text(speed), "/s, ",
                                               duration_text((total - done) / speed), " left")
                                      : ""));
}

void Progress::show_bar(const std::string& unit, int64_t done, int64_t total) {
  if (done == 0) {
    bar_start_ = Clock::now();
  }
  std::string text = concat(unit, " ", done, "/", total);
  if (done > 0) {
    const double each = std::chrono::duration<double>(Clock::now() - bar_start_).count() /
                        static_cast<double>(done);
    text += concat(", ", duration_text(each), " each, ",
                   duration_text(each * static_cast<double>(total - done)), " left");
  }
  show(static_cast<double>(done) / static_cast<double>(total), text,
       done == 1 && logs_first_steps_);
}

void Progress::show(double share, const std::string& text, bool due) {
  constexpr size_t kBarLength = 30;
  constexpr std::chrono::seconds kLogInterval{5};
  vitals_->advance();
  const auto filled = static_cast<size_t>(kBarLength * share);
  const std::string line =
      concat("[", std::string(filled, '#'), std::string(kBarLength - filled, '.'), "] ", text);
  if (terminal_) {
    clear();
    std::cerr << line;
  } else if (due || Clock::now() - last_line_.load() > kLogInterval) {
    note(line);
  }
}

void Progress::poll() {
  vitals_->advance();
  if (interrupt_requested()) {
    throw Interrupted();
  }
}

}  // namespace weft
