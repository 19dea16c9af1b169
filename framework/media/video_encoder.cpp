#include "framework/media/video_encoder.h"

#include <format>

#include "weft/pipeline.h"

namespace weft {
namespace {

// Left alone, ffmpeg converts with BT.601's matrix, and players assume BT.709's.
constexpr const char* kToBt709 =
    "scale=out_color_matrix=bt709:out_range=tv:flags=bicubic+accurate_rnd+full_chroma_inp,"
    "format=yuv420p,setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=bt709";
// A palette for each frame: one for the whole clip would keep every frame in memory.
constexpr const char* kToPalette =
    "split[frames][copy];[copy]palettegen=stats_mode=single:reserve_transparent=0[palettes];"
    "[frames][palettes]paletteuse=new=1";

/// Fills `file` in ffmpeg's metadata format, and returns its path.
std::string write_tags(const Descriptor& file, const std::string& settings) {
  std::string text = ";FFMETADATA1\nweft=";
  for (const char letter : settings) {
    if (std::string_view("=;#\\").contains(letter)) {
      text += '\\';
    }
    text += letter;
  }
  file.write(text + "\n");
  return file.path();
}

std::vector<std::string> encoding_command(const std::string& file, FileFormat format,
                                          const Extent& extent, const std::string& tags) {
  const double rate = extent.frame_rate > 0 ? extent.frame_rate : 1;  // a picture lasts a second
  // Without -xerror, ffmpeg 5 ends with status 0 when it cannot write the end of the file.
  std::vector<std::string> words = {"ffmpeg", "-nostdin", "-loglevel", "error", "-xerror", "-y"};
  const auto add = [&](std::initializer_list<std::string> more) {
    words.insert(words.end(), more);
  };
  add({"-f", "rawvideo", "-pixel_format", "rgb24"});
  add({"-video_size", concat(extent.width, "x", extent.height)});
  add({"-framerate", std::format("{:.10g}", rate), "-i", "pipe:0"});
  if (format == FileFormat::mp4) {
    add({"-f", "ffmetadata", "-i", tags, "-map_metadata", "1"});
    add({"-vf", kToBt709, "-c:v", "libx264", "-crf", "16"});
    add({"-movflags", "+faststart+use_metadata_tags", "-f", "mp4", file});
  } else {
    // Whole frames: ffmpeg finds what has changed by palette index, even if the palette has too.
    add({"-vf", kToPalette, "-gifflags", "0", "-loop", "0", "-f", "gif", file});
  }
  return words;
}

}  // namespace

VideoEncoder::VideoEncoder(const Descriptor& file, FileFormat format, const Extent& extent,
                           const std::string& settings)
    : file_(&file),
      ffmpeg_(encoding_command(file.path(), format, extent, write_tags(tags_, settings)),
              {&file, &tags_}) {}

void VideoEncoder::finish() {
  ffmpeg_.finish();
  if (std::filesystem::is_empty(file_->path())) {
    throw std::runtime_error("ffmpeg wrote nothing");
  }
}

void try_video_encoder(FileFormat format, const Extent& extent) {
  const Descriptor file = memory_file();
  VideoEncoder encoder(file, format, extent, "{}");
  encoder.add(std::string(extent.width * extent.height * 3, '\0'));
  encoder.finish();
}

}  // namespace weft
