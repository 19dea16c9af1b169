#include "tests/support/twin_workspace.h"

#include "tests/support/tensor_bytes.h"
#include "weft/error.h"
#include "weft/files.h"

namespace weft::test {

void TwinWorkspace::write_job_for(const std::string& twin, const std::string& extra) const {
  write("job.toml",
        concat("model.path = ", fs::exists(path("model")) ? "model" : references() / twin, R"(
model.device = "cpu"
[defaults]
prompt = "a red circle"
width = 32
height = 32
num_inference_steps = 3
seed = 7
output = "result.safetensors"
)",
               twin == "dev" || twin == "schnell" || twin == "qwen" ? "true_cfg_scale = 1\n"
                                                                    : "num_frames = 9\n",
               extra));
}

void TwinWorkspace::write_oracle_job(const std::string& twin) const {
  write("job.toml", concat("model.path = ", references() / twin,
                           "\nmodel.dtype = 'float32'\nmodel.device = 'cpu'\n",
                           read_file(references() / (twin + "-requests.toml"))));
}

nlohmann::json TwinWorkspace::report_on(const std::string& twin,
                                        const nlohmann::json& requests) const {
  std::string tables;
  for (const nlohmann::json& request : requests) {
    tables += "[[request]]\n";
    for (const auto& item : request.items()) {
      tables += concat(item.key(), " = ", item.value().dump(), "\n");
    }
  }
  write_job_for(twin, tables);
  const Finished run = run_job({"--report", "report.json", "--overwrite"});
  EXPECT_EQ(run.status, 0) << run.err;
  return read_json(path("report.json"))["requests"];
}

void TwinWorkspace::edit(const std::string& component, const std::string& name,
                         const std::function<void(NamedTensors&)>& change) const {
  for (const fs::path& file : fs::directory_iterator(path("model/" + component))) {
    if (file.extension() == ".safetensors" && SafetensorsFile(file).entries().contains(name)) {
      const SafetensorsFile stored(file);
      NamedTensors tensors;
      for (const auto& entry : stored.entries()) {
        tensors[entry.first] = stored.read(entry.first).clone();
      }
      change(tensors);
      write(file, encode_safetensors(tensors, {}));
      return;
    }
  }
  FAIL() << "no file holds " << name;
}

void TwinWorkspace::plant_nan(const std::string& component, const std::string& name) const {
  edit(component, name,
       [&](NamedTensors& tensors) { tensors[name].view(-1)[-1].fill_(std::nan("")); });
}

}  // namespace weft::test
