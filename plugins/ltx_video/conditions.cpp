#include "conditions.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/where.h>

#include "transformer.h"
#include "weft/request_keys.h"

namespace weft::ltx_video {
namespace {

constexpr size_t kMostConditions = 64;
constexpr double kTrainingSteps = 1000;
constexpr double kEps = 1e-6;
// A clip's first latent frames are unlike those in the middle of a video, so they stand apart.
constexpr int64_t kOpeningFrames = 2;

struct Condition {
  Extent extent() const { return picture ? picture->extent() : clip->extent(); }

  Settings keys;  // for errors
  std::shared_ptr<const Picture> picture;
  std::shared_ptr<const Clip> clip;  // if there is no picture
  int64_t frame = 0;
  double strength = 1;
};

/// `conditions`, or else each `image` and then the `video`.
std::vector<Condition> read_conditions(const ModelInfo& info, const Settings& request,
                                       int64_t most_frames) {
  const std::vector<Settings> tables = request.tables("conditions");
  if (tables.size() > kMostConditions) {
    throw request.error("conditions",
                        concat("expected at most ", kMostConditions, ", found ", tables.size()));
  }

  std::vector<Condition> conditions;
  for (const Settings& table : tables) {
    conditions.push_back({table, info.optional_picture(table, "image"),
                          info.clip(table, "video", most_frames),
                          table.get<int64_t>("frame_index", 0), table.get("strength", 1.0)});
    table.refuse_unknown_keys();
    if (!conditions.back().picture == !conditions.back().clip) {
      throw table.error("image", "expected either it or a video");
    }
  }
  if (!tables.empty()) {
    if (request.set_by_user("image") || request.set_by_user("video")) {
      throw request.error("conditions", "expected either these, or an image and a video");
    }
    return conditions;
  }
  for (const auto& picture : info.pictures(request, "image", kMostConditions)) {
    conditions.push_back({request, picture, nullptr});
  }
  if (const auto clip = info.clip(request, "video", most_frames)) {
    conditions.push_back({request, nullptr, clip});
  }
  if (conditions.empty()) {
    return conditions;
  }
  const auto frames =
      read_for_each<int64_t>(request, "frame_index", conditions.size(), "condition");
  const auto strengths = read_for_each(request, "strength", conditions.size(), "condition", 1);
  for (size_t i = 0; i < conditions.size(); ++i) {
    conditions[i].frame = frames.empty() ? 0 : frames[i];
    conditions[i].strength = strengths[i];
  }
  return conditions;
}

/// Latent frames, and how firmly each is given.
struct Footage {
  void blend(const Tensor& given, int64_t first, double strength) {
    latents.narrow(1, first, given.size(1)).lerp_(given, strength);
    std::fill_n(strengths.begin() + first, given.size(1), strength);
  }

  Tensor latents;  // [channels, frames, height, width]
  int64_t first_frame = 0;
  std::vector<float> strengths = std::vector<float>(latents.size(1));
};

class ConditionTask : public VideoTask {
 public:
  ConditionTask(const Model& model, const Settings& request, const Extent& usual,
                std::vector<Condition> conditions, const std::optional<StoredLatents>& earlier,
                Warnings& warnings)
      : VideoTask(model, Recipe::condition, request, usual, warnings),
        conditions_(std::move(conditions)),
        earlier_(earlier ? space().fitted(*earlier, extent(), request) : Tensor()),
        condition_noise_(
            conditions_.empty() ? 0 : read_share(request, "image_cond_noise_scale", 0.15)) {
    for (const Condition& condition : conditions_) {
      check(condition, warnings);
    }
    const int64_t steps = VideoTask::schedule().steps();
    const double share = read_share(request, "denoise_strength", 1);
    skipped_ = steps - static_cast<int64_t>(static_cast<double>(steps) * share);
    if (skipped_ == steps) {
      throw request.error("denoise_strength",
                          concat(share, " leaves none of the ", steps, " steps"));
    }
    if (earlier && share == 1) {
      throw request.error("latents",
                          "full noise would hide them; expected a denoise_strength below 1");
    }
    if (!earlier && share < 1) {
      warnings.emplace_back(
          "denoise_strength only leaves out steps, because there are no latents to start from");
    }
  }

  Schedule schedule() const override {
    Schedule schedule = VideoTask::schedule();
    schedule.skipped = skipped_;
    return schedule;
  }

  Start start(const Components& components, Noise& noise, double sigma) const override {
    Footage video{grid().unpack(initial_latents(noise)).clone()};
    if (earlier_.defined()) {
      video.latents = earlier_.to(components.device()).lerp(video.latents, sigma);
    }
    if (conditions_.empty()) {
      return {grid().pack(video.latents)};
    }

    std::vector<Footage> parts;
    for (const Condition& condition : conditions_) {
      const Tensor given = components.encode_frames("vae", pixels_of(condition)).sample(noise);
      if (condition.frame == 0) {
        video.blend(given, 0, condition.strength);
        continue;
      }
      if (given.size(1) > kOpeningFrames) {
        video.blend(given.slice(1, kOpeningFrames),
                    condition.frame / space().frames_per_token + kOpeningFrames,
                    condition.strength);
      }
      const Tensor opening = given.slice(1, 0, kOpeningFrames);
      parts.push_back({noise.draw_float32(opening.sizes()), condition.frame});
      parts.back().blend(opening, 0, condition.strength);
    }
    parts.push_back(video);
    return start_of(parts);
  }

 private:
  int64_t frames_used(const Condition& condition) const {
    const int64_t group = space().frames_per_token;
    return (std::min(condition.extent().frames, extent().frames - condition.frame) - 1) / group *
               group +
           1;
  }

  void check(const Condition& condition, Warnings& warnings) const {
    if (condition.frame < 0 || condition.frame >= extent().frames) {
      throw condition.keys.error("frame_index",
                                 concat("expected 0 to ", extent().frames - 1, " in a video of ",
                                        extent().frames, " frames, found ", condition.frame));
    }
    if (condition.strength < 0 || condition.strength > 1) {
      throw condition.keys.error("strength", concat("expected 0 to 1, found ", condition.strength));
    }
    if (frames_used(condition) < condition.extent().frames) {
      warnings.push_back(concat("only the first ", frames_used(condition),
                                " frames of the video at frame ", condition.frame, " are used"));
    }
  }

  FrameSource pixels_of(const Condition& condition) const {
    return condition.picture
               ? FrameSource::of({condition.picture->pixels(extent())})
               : condition.clip->pixels({extent().width, extent().height, frames_used(condition)});
  }

  /// A token waits until the steps have come down to its own noise level.
  Start start_of(const std::vector<Footage>& parts) const {
    const int64_t frame_tokens = grid().with_frames(1).tokens();
    std::vector<Tensor> tokens;
    std::vector<Tensor> places;
    std::vector<float> levels;  // by frame
    std::vector<TokenRun> runs;
    for (const Footage& part : parts) {
      tokens.push_back(grid().with_frames(part.latents.size(1)).pack(part.latents));
      places.push_back(positions(part.latents.size(1), part.first_frame));
      for (const float strength : part.strengths) {
        if (levels.empty() || levels.back() != 1 - strength) {
          runs.push_back({0, static_cast<float>((1 - strength) * kTrainingSteps)});
        }
        runs.back().tokens += frame_tokens;
        levels.push_back(1 - strength);
      }
    }

    const Tensor first = at::cat(tokens);
    const Tensor level =
        at::tensor(levels).repeat_interleave(frame_tokens).unsqueeze(1).to(first.device());
    const auto take_step = [=, scale = condition_noise_](const Step& step, Tensor latents) {
      if (scale > 0) {
        const Tensor shaken =
            first.add(step.noise->draw_float32(first.sizes()), scale * step.sigma * step.sigma);
        latents = at::where(level.lt(kEps), shaken, latents);
      }
      return at::where(level.gt(step.sigma - kEps), take_plain_step(step, latents), latents);
    };
    return {first, take_step, {{input::kPositions, at::cat(places)}}, runs};
  }

  std::vector<Condition> conditions_;
  Tensor earlier_;
  double condition_noise_;
  int64_t skipped_;
};

}  // namespace

std::vector<ComponentUse> ConditionPipeline::components_for(const Settings& request) const {
  return Model::components(request.set_by_user("conditions") || request.set_by_user("image") ||
                           request.set_by_user("video"));
}

std::unique_ptr<Task> ConditionPipeline::accept(const Settings& request, Warnings& warnings) const {
  Extent usual = VideoTask::kUsual;
  const auto earlier = model().info->latents(request, "latents");
  if (earlier) {
    usual = {earlier->extent.width, earlier->extent.height, earlier->extent.frames,
             earlier->extent.frame_rate > 0 ? earlier->extent.frame_rate : usual.frame_rate};
  }
  const int64_t most_frames = request.integer("num_frames", usual.frames, {1, kMostFrames}) +
                              1;  // to tell that a clip is cut
  std::vector<Condition> conditions = read_conditions(*model().info, request, most_frames);
  if (!earlier && !conditions.empty()) {
    usual = VideoTask::usual_like(conditions.front().extent(), model(), request);
  }
  return std::make_unique<ConditionTask>(model(), request, usual, std::move(conditions), earlier,
                                         warnings);
}

}  // namespace weft::ltx_video
