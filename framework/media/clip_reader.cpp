#include "framework/media/clip_reader.h"

#include <ATen/ops/empty.h>
#include <fcntl.h>

#include <fstream>
#include <regex>

#include "framework/media/stored_picture.h"
#include "framework/system/child_process.h"
#include "framework/system/mapped_file.h"
#include "weft/files.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

// Containers and streams that hold their own frames. A playlist could name any local file.
constexpr const char* kSelfContained =
    "mov,matroska,avi,gif,apng,mpeg,mpegts,mpegvideo,flv,ogg,asf,mxf,nut,rm,dv,ivf,obu,av1,h261,"
    "h263,h264,hevc,m4v,vc1,dnxhd,dirac,mjpeg,yuv4mpegpipe,png_pipe,jpeg_pipe,webp_pipe,gif_pipe,"
    "bmp_pipe,tiff_pipe,ppm_pipe,pgm_pipe,exr_pipe,dpx_pipe";

/// The file reaches ffmpeg as a descriptor, so its name cannot be taken for an option or a URL.
std::vector<std::string> reading_command(const Descriptor& clip, int64_t frames,
                                         const std::string& format, const Descriptor& output) {
  std::vector<std::string> words = {"ffmpeg", "-nostdin", "-loglevel", "error", "-xerror"};
  const auto add = [&](std::initializer_list<std::string> more) {
    words.insert(words.end(), more);
  };
  add({"-protocol_whitelist", "file", "-format_whitelist", kSelfContained});
  add({"-max_pixels", concat(StoredPicture::kMostPixels)});
  add({"-i", clip.path(), "-map", "0:V:0", "-vsync", "passthrough", "-frames:v", concat(frames)});
  add({"-pix_fmt", "rgb24", "-c:v", format == "framecrc" ? "rawvideo" : "ppm"});
  add({"-f", format, concat("pipe:", output.number())});
  return words;
}

template <class Work>
auto with_clip(const fs::path& file, const Work& work) {
  const MappedFile refuses_all_but_a_readable_file(file);
  try {
    return work(Descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC)));
  } catch (const std::runtime_error& error) {
    throw InputError(file.string(), ": cannot be read as a clip: ", error.what());
  }
}

/// The two numbers on a line of a framecrc file's header.
std::pair<double, double> header_pair(const std::string& listing, const std::string& name) {
  std::smatch match;
  if (!std::regex_search(listing, match, std::regex("#" + name + R"( 0: (\d+)[x/](\d+))"))) {
    throw std::runtime_error("it has no frames");
  }
  return {std::stod(match[1]), std::stod(match[2])};
}

/// When each frame is shown, in ticks.
std::vector<double> times_in(const std::string& listing) {
  const std::regex row(R"(\n0, *-?\d+, *(-?\d+),)");
  std::vector<double> times;
  for (std::sregex_iterator match(listing.begin(), listing.end(), row), end; match != end;
       ++match) {
    times.push_back(std::stod((*match)[1]));
  }
  return times;
}

}  // namespace

Extent measure_clip(const fs::path& file, int64_t most_frames) {
  return with_clip(file, [&](const Descriptor& clip) {
    const Descriptor output = memory_file();
    ChildProcess(reading_command(clip, most_frames, "framecrc", output), {&clip, &output}).finish();
    const std::string listing = read_file(output.path());
    const std::vector<double> times = times_in(listing);
    if (times.empty()) {
      throw std::runtime_error("it has no frames");
    }
    const auto [width, height] = header_pair(listing, "dimensions");
    const auto [pixel_width, pixel_height] = header_pair(listing, "sar");  // zero if not known
    const auto [seconds, ticks] = header_pair(listing, "tb");
    const double span = times.back() - times.front();
    const double spacing = span > 0 ? span / static_cast<double>(times.size() - 1) : 1;
    return Extent{std::lround(pixel_width > 0 ? width * pixel_width / pixel_height : width),
                  std::lround(height), std::ssize(times), ticks / seconds / spacing};
  });
}

std::vector<Tensor> read_clip(const fs::path& file, const Extent& size) {
  return with_clip(file, [&](const Descriptor& clip) {
    std::array<int, 2> ends{};
    check_call(pipe2(ends.data(), O_CLOEXEC) == 0);
    const Descriptor near_end(ends[0]);
    std::optional<Descriptor> far_end(ends[1]);
    std::ifstream stream(near_end.path(), std::ios::binary);
    ChildProcess ffmpeg(reading_command(clip, size.frames, "image2pipe", *far_end),
                        {&clip, &*far_end});
    far_end.reset();

    std::vector<Tensor> frames;
    std::string word;
    for (int64_t width = 0, height = 0; stream >> word >> width >> height >> word;) {  // a PPM file
      const Tensor bytes = at::empty({height, width, 3}, at::kByte);
      stream.ignore().read(static_cast<char*>(bytes.data_ptr()), bytes.numel());
      frames.push_back(resize(bytes, size.height, size.width));
    }
    ffmpeg.finish();
    if (std::ssize(frames) != size.frames) {
      throw std::runtime_error("it has changed since the job was checked");
    }
    return frames;
  });
}

}  // namespace weft
