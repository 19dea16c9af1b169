#include "tests/support/workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

class SavedJobs : public Workspace {
 protected:
  SavedJobs() {
    fs::create_directories(path("mes modèles"));
    fs::create_directory_symlink(references() / "dev", path("mes modèles/dev"));
    set_variable("HOME", path("mes modèles"));
  }

  std::string picture_of(const std::string& job) const {
    write("à faire/job 1.toml", job);
    const Finished run = weft({"run", "à faire/job 1.toml", "--overwrite"});
    EXPECT_EQ(run.status, 0) << run.err;
    return read_file(path("à faire/l'été 1.png"));
  }

  static std::string replaced(std::string text, const std::string& old, const std::string& with) {
    EXPECT_TRUE(text.contains(old)) << old;
    for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size()) {
      text.replace(at, old.size(), with);
    }
    return text;
  }
};

TEST_F(SavedJobs, GiveTheFileThatACleanOneGives) {
  const std::string clean = R"([model]
path = "../mes modèles/dev"
dtype = "float32"
device = "cpu"
offload = "none"
[attention]
backend = "sdpa"
[request]
prompt = """a red circle
above a blue square"""
width = 48
height = 32
guidance_scale = 4.0
num_inference_steps = 2
seed = 7
output = "l'été 1.png"
)";
  const std::string expected = picture_of(clean);
  for (const auto& [old, with] :
       std::vector<std::pair<std::string, std::string>>{{"[model]", "\xEF\xBB\xBF[model]"},
                                                        {"\n", "\r\n"},
                                                        {" = ", "\t=\t"},
                                                        {"4.0", "4"},
                                                        {"48", "48.0"},
                                                        {"float32", "Float32"},
                                                        {"cpu", "CPU"},
                                                        {"none", "None"},
                                                        {"sdpa", "SDPA"},
                                                        {"../mes modèles/dev", "~/dev/"},
                                                        {".png\"\n", ".png\""}}) {
    EXPECT_TRUE(picture_of(replaced(clean, old, with)) == expected) << with;
  }
}

}  // namespace
}  // namespace weft::test
