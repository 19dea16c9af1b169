#include "framework/calibration/schedule_search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

namespace weft {
namespace {

constexpr double kLowest = std::numeric_limits<double>::lowest();

struct Candidate {
  FixedSchedule schedule;
  double crowding;  // how much closer the computed steps lie at the start; 1 is even
  double quality = kLowest;
};

/// A budget is the work of so many computed steps. The search bisects it for one usual shape of
/// schedule, and then lowers it for as long as a hill climb finds a schedule that is good enough.
class Search {
 public:
  Search(const SearchGoal& goal, const Judge& judge) : goal_(goal), judge_(&judge) {}

  std::vector<FixedSchedule> run() {
    Candidate shape{{.taylor_order = 1}, /*crowding=*/1.5};
    int64_t enough = goal_.steps;
    for (int64_t too_few = 0; too_few + 1 < enough;) {
      const int64_t budget = (too_few + enough) / 2;
      (keep_if_good(judged(*spread(shape, budget), kLowest)) ? enough : too_few) = budget;
    }
    for (int64_t budget = enough - 1; budget > 0; --budget) {
      shape = climb(shape, budget);
      if (!keep_if_good(shape)) {
        break;
      }
    }
    return good_;
  }

 private:
  bool keep_if_good(const Candidate& candidate) {
    const bool good = candidate.quality >= goal_.quality;
    if (good) {
      good_.push_back(candidate.schedule);
    }
    return good;
  }

  Candidate judged(Candidate candidate, double floor) {
    const auto known = std::ranges::find(tried_, candidate.schedule, &Candidate::schedule);
    if (known != tried_.end() || std::ssize(tried_) >= goal_.trials) {
      candidate.quality = known != tried_.end() ? known->quality : kLowest;
      return candidate;
    }
    candidate.quality = (*judge_)(candidate.schedule, floor);
    return tried_.emplace_back(std::move(candidate));
  }

  /// With a mask that computes as many steps as the budget allows, if that is any.
  std::optional<Candidate> spread(Candidate shape, int64_t budget) const {
    const int64_t kept = shape.schedule.first_blocks + shape.schedule.last_blocks;
    const int64_t spare = budget * goal_.blocks - goal_.steps * kept;
    if (kept >= goal_.blocks || spare < goal_.blocks - kept) {
      return std::nullopt;
    }
    const int64_t count = spare / (goal_.blocks - kept);
    shape.schedule.mask.assign(goal_.steps, 0);
    for (int64_t i = 0; i < count; ++i) {
      const double share =
          std::pow(static_cast<double>(i) / static_cast<double>(count), shape.crowding);
      shape.schedule.mask[i + std::lround(share * static_cast<double>(goal_.steps - count))] = 1;
    }
    return shape;
  }

  /// The boldest changes come first.
  std::vector<Candidate> neighbours(const Candidate& centre, int64_t budget) const {
    std::vector<Candidate> all;
    const auto add = [&](const std::optional<Candidate>& each) {
      if (each) {
        all.push_back(*each);
      }
    };
    const FixedSchedule& own = centre.schedule;
    for (const double crowding : {centre.crowding * 1.5, centre.crowding / 1.5}) {
      add(spread({own, crowding}, budget));
    }
    for (const int64_t order : {1, 2, 0}) {
      add(Candidate{{own.first_blocks, own.last_blocks, order, own.mask}, centre.crowding});
    }
    for (const auto& [first, last] : {std::pair(0, 0), {1, 0}, {0, 1}}) {
      add(spread({{first, last, own.taylor_order}, centre.crowding}, budget));
    }
    for (int64_t step = 1; step + 1 < goal_.steps; ++step) {
      if (own.mask[step] != own.mask[step + 1]) {
        std::vector<int64_t>& mask = all.emplace_back(centre).schedule.mask;
        std::swap(mask[step], mask[step + 1]);
      }
    }
    return all;
  }

  Candidate climb(const Candidate& shape, int64_t budget) {
    const Candidate bare{{.taylor_order = shape.schedule.taylor_order}, shape.crowding};
    Candidate best = judged(spread(shape, budget).value_or(*spread(bare, budget)), kLowest);
    for (bool rose = true; rose && best.quality < goal_.quality;) {
      rose = std::ranges::any_of(neighbours(best, budget), [&](const Candidate& neighbour) {
        const Candidate next = judged(neighbour, best.quality);
        const bool is_better = next.quality > best.quality;
        best = is_better ? next : best;
        return is_better;
      });
    }
    return best;
  }

  SearchGoal goal_;
  const Judge* judge_;
  std::vector<Candidate> tried_;
  std::vector<FixedSchedule> good_;
};

}  // namespace

std::vector<FixedSchedule> search_schedules(const SearchGoal& goal, const Judge& judge) {
  return Search(goal, judge).run();
}

}  // namespace weft
