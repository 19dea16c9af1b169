#include "tests/support/mesh_workspace.h"

#include "tests/support/tensors.h"
#include "weft/files.h"

namespace weft::test {

using nlohmann::json;

void MeshWorkspace::write_request(const std::string& twin, const std::string& request) const {
  fs::remove(path("one.safetensors"));
  write("job.toml", concat("model = { path = ", references() / twin,
                           ", dtype = 'float32', device = '", test_device(),
                           "' }\ndefaults = { prompt = 'a red circle', num_inference_steps = 2, "
                           "seed = 7 }\n[request]\n",
                           request));
}

Arguments MeshWorkspace::on(const json& keys) {
  Arguments arguments;
  for (const auto& item : keys.items()) {
    arguments.push_back(concat("--set=parallel.", item.key(), "=", item.value().dump()));
  }
  return arguments;
}

json MeshWorkspace::run_to(const std::string& name, Arguments more) const {
  more.insert(more.end(), {"-o", name + ".safetensors", "--overwrite", "--report", name + ".json"});
  const Finished run = run_job(more);
  TORCH_CHECK(run.status == 0, comma_list(more), ": ", run.err);
  return read_json(path(name + ".json"));
}

json MeshWorkspace::plan(Arguments more) const {
  more.insert(more.begin(), {"plan", "job.toml", "--json"});
  const Finished run = weft(more);
  TORCH_CHECK(run.status == 0, comma_list(more), ": ", run.err);
  return json::parse(run.out);
}

void MeshWorkspace::expect_same_pixels(const std::string& name, const std::string& other) const {
  const auto pixels = [&](const std::string& stem) {
    return read_tensor(path(stem + ".safetensors"), "pixels");
  };
  const double difference = max_difference(pixels(name), pixels(other));
  EXPECT_LT(difference, 1e-4);
  std::cout << "largest pixel difference: " << difference << "\n";
}

json MeshWorkspace::expect_as_one_rank(const Arguments& more) const {
  SCOPED_TRACE(comma_list(more));
  if (!fs::exists(path("one.safetensors"))) {
    run_to("one");
  }
  json report = run_to("many", more);
  expect_same_pixels("many", "one");
  return report;
}

std::string MeshWorkspace::words(int64_t count) {
  std::string text;
  for (int64_t word = 0; word < count; ++word) {
    text += std::array{"a ", "red ", "circle ", "above ", "blue ", "square "}[word % 6];
  }
  return text;
}

}  // namespace weft::test
