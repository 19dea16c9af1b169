#include "framework/engine/input_files.h"

#include <span>

#include "framework/media/clip_reader.h"
#include "framework/media/latents_file.h"
#include "framework/media/picture_reader.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

class PictureFile : public Picture {
 public:
  explicit PictureFile(fs::path file) : file_(std::move(file)) {
    const Tensor pixels = read_picture(file_);
    extent_ = {pixels.size(1), pixels.size(0)};
  }
  Extent extent() const override { return extent_; }
  Tensor bytes() const override { return read_picture(file_); }

 private:
  fs::path file_;
  Extent extent_;
};

class ClipFile : public Clip {
 public:
  ClipFile(fs::path file, int64_t most_frames)
      : file_(std::move(file)), extent_(measure_clip(file_, most_frames)) {}
  Extent extent() const override { return extent_; }
  std::vector<Tensor> bytes(const Extent& size) const override { return read_clip(file_, size); }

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
  return {{settings.require<int64_t>("width"), settings.require<int64_t>("height"),
           settings.require<int64_t>("num_frames"), settings.get("frame_rate", 0.0)},
          stored.latents.squeeze(0)};
}

}  // namespace weft
