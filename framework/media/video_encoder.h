#pragma once

#include "framework/media/file_format.h"
#include "framework/system/child_process.h"

namespace weft {

/// Writes an mp4 or a GIF through the ffmpeg program, which holds only a few frames at a time.
/// Neither the file's name nor the settings are among its arguments.
class VideoEncoder {
 public:
  /// `settings` is one line of UTF-8, and goes into an mp4's tag called "weft".
  VideoEncoder(const Descriptor& file, FileFormat format, const Extent& extent,
               const std::string& settings);

  /// 8-bit RGB, row after row.
  void add(std::string_view frame) { ffmpeg_.write(frame); }
  void finish();

 private:
  const Descriptor* file_;
  Descriptor tags_ = memory_file();
  ChildProcess ffmpeg_;
};

/// Encodes one black frame, and throws what keeps this machine's ffmpeg from doing so.
void try_video_encoder(FileFormat format, const Extent& extent);

}  // namespace weft
