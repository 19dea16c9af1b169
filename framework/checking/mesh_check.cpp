#include "framework/checking/mesh_check.h"

#include <ATen/ops/tensor.h>

#include <ranges>

#include "framework/checking/trace.h"

namespace weft {
namespace {

double usual_tolerance(const Blueprint& blueprint) {
  const bool is_precise =
      std::ranges::all_of(blueprint.components(), [](const PlannedComponent& each) {
        return each.dtype == at::kFloat && each.quantization == Quantization::none;
      });
  return is_precise ? 1e-4 : 0.05;
}

/// Those with one side first. They stream their weights, so they fit wherever the job does.
std::vector<Arrangement> other_arrangements(const Degrees& own, int64_t most) {
  std::vector<Degrees> meshes = meshes_of(own.ranks(), Degrees::kWidestCfg);
  std::erase(meshes, own);
  std::ranges::stable_sort(meshes, {}, [](const Degrees& each) {
    return std::ranges::count_if(std::array{each.cfg, each.ring, each.ulysses, each.tensor},
                                 [](int64_t side) { return side > 1; });
  });
  std::vector<Arrangement> others;
  for (const Degrees& degrees : meshes | std::views::take(most)) {
    others.push_back({.degrees = degrees,
                      .modules = {Role::text_encoder, Role::autoencoder, Role::controlnet},
                      .offload = Offload::blocks});
  }
  return others;
}

class MeshCheck {
 public:
  explicit MeshCheck(Session& session)
      : session_(&session),
        tolerance_(session.options().tolerance.value_or(usual_tolerance(session.blueprint()))),
        alone_(
            run(session.lay_out({.degrees = {}, .offload = Offload::blocks}), "each rank alone")) {}

  double tolerance() const { return tolerance_; }

  /// Finds a processor that computes otherwise than the first.
  Report compare_ranks() const {
    std::vector<double> own;
    for (const Trace& trace : alone_) {
      own.append_range(trace.digest());
    }
    const nlohmann::json all = session_->crew().collect("digests", own);
    const auto digest = [&](size_t rank) {
      return at::tensor(all[rank].get<std::vector<double>>());
    };
    Report entry = {{"mesh", "each rank alone"}, {"latents", 0.0}};
    for (size_t rank = 1; rank < all.size(); ++rank) {
      const double difference = relative_difference(digest(rank), digest(0));
      if (difference > std::max(tolerance_, entry["latents"].get<double>())) {
        entry["parts"] = {{"at", "the final latents"}, {"rank", rank}, {"difference", difference}};
      }
      entry["latents"] = std::max(difference, entry["latents"].get<double>());
    }
    return entry;
  }

  Report compare(const Layout& layout) const {
    const std::string name = layout.text();
    nlohmann::json own = nlohmann::json::array();
    for (const auto& [index, trace] : run(layout, name) | std::views::enumerate) {
      const Differences found = trace.differences_from(alone_[index], tolerance_);
      own.push_back(
          {{"blocks", found.blocks}, {"latents", found.latents}, {"pixels", found.pixels}});
      if (const auto& parting = found.parting) {
        own.back()["order"] = {index, parting->order};
        own.back()["parts"] = {{"at", parting->place},
                               {"rank", session_->crew().rank()},
                               {"request", index},
                               {"difference", parting->difference}};
      }
    }
    return worst_of(session_->crew().collect("differences on " + name, own), name);
  }

 private:
  std::vector<Trace> run(const Layout& layout, const std::string& name) const {
    Progress& progress = session_->progress();
    progress.note("running on " + name);
    const Engine engine = session_->load_other(layout, name, progress);
    std::vector<Trace> traces;
    for (const Order& order : session_->orders()) {
      traces.emplace_back(engine, order, progress);
    }
    return traces;
  }

  static Report worst_of(const nlohmann::json& by_rank, const std::string& name) {
    Report entry = {{"mesh", name}};
    nlohmann::json earliest;
    for (const nlohmann::json& found :
         by_rank.get<std::vector<std::vector<nlohmann::json>>>() | std::views::join) {
      for (const char* key : {"blocks", "latents", "pixels"}) {
        entry[key] = std::max(entry.value(key, 0.0), found[key].get<double>());
      }
      if (found.contains("parts") && (earliest.is_null() || found["order"] < earliest)) {
        earliest = found["order"];
        entry["parts"] = found["parts"];
      }
    }
    return entry;
  }

  Session* session_;
  double tolerance_;
  std::vector<Trace> alone_;
};

}  // namespace

Report check_meshes(Session& session) {
  const MeshCheck check(session);
  Report meshes = Report::array({check.compare_ranks(), check.compare(session.layout())});
  for (const Arrangement& other :
       other_arrangements(session.layout().degrees, session.options().meshes - 1)) {
    std::optional<Layout> layout;
    try {
      layout = session.lay_out(other);
    } catch (const InputError& error) {
      meshes.push_back({{"mesh", other.degrees.text()}, {"refused", error.what()}});
      continue;
    }
    meshes.push_back(check.compare(*layout));
  }
  return {{"device", session.device().description()},
          {"random_weights", session.blueprint().random_components()},
          {"tolerance", check.tolerance()},
          {"meshes", meshes}};
}

}  // namespace weft
