#include "framework/job/job_document.h"
#include "tests/support/workspace.h"
#include "weft/error.h"

namespace weft::test {
namespace {

using nlohmann::json;

class Ids : public Workspace {};

TEST_F(Ids, AreOnlyWhatCannotBeALocalPath) {
  write("jobs/here/file", "");
  write("jobs/job.toml", R"(
    model.path = "acme/dev@v1"
    model.controlnet = ["acme/canny", "here/canny", "./acme/canny", "a/b/c", "hf://here/canny"]
    model.files = { vae = "acme/files/in/vae.gguf", a = "lora/typo.safetensors", b = "acme/files" }
    defaults.lora = "acme/style"
    [[request]]
    lora = { path = "acme/style@refs/pr/2/a b.safetensors", target = "x/y" }
    [[request]]
    lora = ["lora/typo.safetensors", { path = "acme/style" }, "acme/../b.safetensors", "~/a"])");
  JobDocument job = JobDocument::from_toml(path("jobs/job.toml"));
  fs::create_directory(path("acme"));
  const fs::path before = fs::current_path();
  fs::current_path(path(""));
  job.set("model.files.c=acme/files/c.gguf");  // which resolves the others again, from here
  job.set("model.files.d=here/files/d.gguf");
  fs::current_path(before);

  const auto local = [&](const char* name) { return path("jobs") / name; };
  const json& tables = job.tables();
  EXPECT_EQ(tables["model"], json({{"path", "hf://acme/dev@v1"},
                                   {"controlnet",
                                    {"hf://acme/canny", local("here/canny"), local("./acme/canny"),
                                     local("a/b/c"), "hf://here/canny"}},
                                   {"files",
                                    {{"vae", "hf://acme/files/in/vae.gguf"},
                                     {"a", local("lora/typo.safetensors")},
                                     {"b", local("acme/files")},
                                     {"c", fs::canonical(path("acme")) / "files/c.gguf"},
                                     {"d", "hf://here/files/d.gguf"}}}}));
  EXPECT_EQ(tables["defaults"]["lora"], "hf://acme/style");
  EXPECT_EQ(tables["request"][0]["lora"],
            json({{"path", "hf://acme/style@refs/pr/2/a b.safetensors"}, {"target", "x/y"}}));
  EXPECT_EQ(tables["request"][1]["lora"], json({local("lora/typo.safetensors"),
                                                {{"path", "hf://acme/style"}},
                                                local("acme/../b.safetensors"),
                                                concat(std::getenv("HOME"), "/a")}));
}

}  // namespace
}  // namespace weft::test
