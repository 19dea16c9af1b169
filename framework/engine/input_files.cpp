#include "framework/engine/input_files.h"

#include <ATen/ops/zeros.h>

#include <span>

#include "framework/engine/recent_files.h"
#include "framework/media/clip_reader.h"
#include "framework/media/latents_file.h"
#include "framework/media/picture_reader.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostKnownExtents = 4096;

thread_local Clips clips_here = Clips::decoded;

/// Not to be written to.
Tensor recent_pixels(const fs::path& file, const FileVersion& version) {
  constexpr size_t kMostBytes = 128 << 20;
  static RecentFiles<Tensor> recent(kMostBytes, [](const Tensor& each) { return each.nbytes(); });
  return recent.get(version, [&] { return read_picture(file); });
}

std::vector<Tensor> blank_frames(const Extent& size) {
  return {static_cast<size_t>(size.frames), at::zeros({size.height, size.width, 3}, at::kByte)};
}

class PictureFile : public Picture {
 public:
  explicit PictureFile(fs::path file) : file_(std::move(file)) {
    static RecentFiles<Extent> checked(kMostKnownExtents);
    const FileVersion version(file_);
    extent_ = checked.get(version, [&] {
      const Tensor pixels = recent_pixels(file_, version);
      return Extent{pixels.size(1), pixels.size(0)};
    });
  }
  Extent extent() const override { return extent_; }
  Tensor bytes() const override { return recent_pixels(file_, FileVersion(file_)).clone(); }

 private:
  fs::path file_;
  Extent extent_;
};

class ClipFile : public Clip {
 public:
  ClipFile(fs::path file, int64_t most_frames) : file_(std::move(file)) {
    static RecentFiles<Extent, std::pair<FileVersion, int64_t>> checked(kMostKnownExtents);
    extent_ = checked.get({FileVersion(file_), most_frames}, [&] {
      if (clips_here == Clips::deferred) {
        throw UncheckedClip{[file = file_, most_frames] { open_clip({file}, most_frames); }};
      }
      return measure_clip(file_, most_frames);
    });
  }
  Extent extent() const override { return extent_; }
  std::vector<Tensor> bytes(const Extent& size) const override {
    return clips_here == Clips::blank ? blank_frames(size) : read_clip(file_, size);
  }

 private:
  fs::path file_;
  Extent extent_;
};

class PictureList : public Clip {
 public:
  explicit PictureList(std::span<const std::string> files) : frames_(files.begin(), files.end()) {}

  Extent extent() const override {
    const Extent first = frames_.front().extent();
    return {first.width, first.height, std::ssize(frames_)};
  }

  std::vector<Tensor> bytes(const Extent& size) const override {
    if (clips_here == Clips::blank) {
      return blank_frames(size);
    }
    std::vector<Tensor> frames;
    for (const PictureFile& frame : std::span(frames_).first(size.frames)) {
      frames.push_back(resize(frame.bytes(), size.height, size.width));
    }
    return frames;
  }

 private:
  std::vector<PictureFile> frames_;
};

}  // namespace

ClipScope::ClipScope(Clips clips) : before_(std::exchange(clips_here, clips)) {}
ClipScope::~ClipScope() { clips_here = before_; }

std::shared_ptr<const Picture> open_picture(const fs::path& file) {
  return std::make_shared<PictureFile>(file);
}

std::shared_ptr<const Clip> open_clip(const std::vector<std::string>& files, int64_t most_frames) {
  if (files.size() == 1 && !is_picture(files.front())) {
    return std::make_shared<ClipFile>(files.front(), most_frames);
  }
  return std::make_shared<PictureList>(
      std::span(files).first(std::min(std::ssize(files), most_frames)));
}

StoredLatents open_latents(const fs::path& file) {
  const LatentsFile stored(file);
  const Settings settings(stored.settings, file.string() + ": ");
  const at::IntArrayRef shape = stored.shape();
  return {{settings.require<int64_t>("width"), settings.require<int64_t>("height"),
           settings.require<int64_t>("num_frames"), settings.get("frame_rate", 0.0)},
          shape.slice(!shape.empty() && shape[0] == 1 ? 1 : 0).vec(),
          [stored] { return stored.latents().squeeze(0); }};
}

}  // namespace weft
