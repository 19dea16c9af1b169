#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "framework/plugins/shared_library.h"
#include "tests/support/workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Plugins : public Workspace {
 protected:
  Plugins() { write_job(); }

  static std::string flux_plugin() { return read_file(library_folder() / "plugins/flux.so"); }

  std::string rejection_in(const fs::path& folder) const {
    const auto listing =
        nlohmann::json::parse(weft({"plugins", "--json", "--plugin-dir", folder}).out);
    EXPECT_EQ(listing["rejected"].size(), 1);
    return listing["rejected"].at(0)["reason"];
  }
};

TEST_F(Plugins, FluxRegistersItsPipelinePlannersAndTransformer) {
  const auto listing = nlohmann::json::parse(weft({"plugins", "--json"}).out);
  const auto flux = std::ranges::find_if(listing["plugins"],
                                         [](const auto& each) { return each["name"] == "flux"; });
  ASSERT_NE(flux, listing["plugins"].end());
  std::map<std::string, std::vector<std::string>> registers = (*flux)["registers"];
  EXPECT_THAT(registers["pipeline"], testing::IsSupersetOf({"FluxPipeline", "FluxFillPipeline"}));
  EXPECT_THAT(registers["component"],
              testing::ElementsAre("FluxTransformer2DModel", "FluxControlNetModel"));
  EXPECT_THAT(registers["cp_planner"], testing::ElementsAre("Flux", "FluxControlNet"));
  EXPECT_THAT(registers["tp_planner"], testing::ElementsAre("Flux"));
  EXPECT_THAT(registers["name_table"], testing::ElementsAre("Flux"));
}

TEST_F(Plugins, WithoutItsFileTheHostKnowsNothingOfFlux) {
  install_with_plugins({"autoencoders", "text_encoders"});
  write("flux.so", flux_plugin());  // the working directory is never searched
  EXPECT_THAT(weft({"plugins"}).out, Not(HasSubstr("Flux")));
  expect_failure(run_job(), 2, {"no plugin provides", "FluxPipeline"});

  write("dropped/flux.so", flux_plugin());
  EXPECT_EQ(run_job({"--plugin-dir", "dropped", "--ranks", "2"}).status, 0);
  setenv("WEFT_PLUGIN_PATH", ":dropped:", 1);
  EXPECT_EQ(run_job().status, 0);
  unsetenv("WEFT_PLUGIN_PATH");
}

TEST_F(Plugins, AWrongAbiIsRefusedBeforeAnyOfItsCodeRuns) {
  EXPECT_THAT(rejection_in(test_plugin_folder("wrong_abi")),
              HasSubstr("sdk is 0.0.0 in the plugin"));
}

TEST_F(Plugins, AJobThatNeedsAPluginOfAnotherLibTorchSaysSo) {
  install_with_plugins({"autoencoders", "text_encoders"});
  std::string bytes = flux_plugin();
  bytes.replace(bytes.find("libtorch=2"), 10, "libtorch=1");
  write("old/flux.so", bytes);
  expect_failure(run_job({"--plugin-dir", "old"}), 2,
                 {"FluxPipeline", "old/flux.so", "ABI", "libtorch is 1."});
}

TEST_F(Plugins, FilesThatAreNotWholePluginsAreRejected) {
  write("text/a.so", "hello");
  EXPECT_THAT(rejection_in("text"), HasSubstr("not a 64-bit shared library"));
  write("cut/a.so", flux_plugin().substr(0, 9000));
  EXPECT_THAT(rejection_in("cut"), HasSubstr("truncated"));
  write("other/a.so", read_file(library_folder() / "../libweft_sdk.so"));
  EXPECT_THAT(rejection_in("other"), HasSubstr("no ABI stamp"));
}

TEST_F(Plugins, OneThatThrowsRegistersNothingAndStopsNoOtherJob) {
  const fs::path folder = test_plugin_folder("throwing");
  EXPECT_EQ(rejection_in(folder), "no licence");
  EXPECT_THAT(weft({"plugins", "--plugin-dir", folder}).out, Not(HasSubstr("half-registered")));
  EXPECT_EQ(run_job({"--plugin-dir", folder}).status, 0);
}

TEST_F(Plugins, AMissingSymbolIsNamedAndStopsNoOtherJob) {
  const fs::path folder = test_plugin_folder("missing_symbol");
  EXPECT_THAT(rejection_in(folder), HasSubstr("absent_function"));
  EXPECT_EQ(run_job({"--plugin-dir", folder}).status, 0);
}

TEST_F(Plugins, OneNameFromTwoFilesIsAnErrorThatNamesBoth) {
  write("second/copy.so", flux_plugin());
  expect_failure(run_job({"--plugin-dir", "second"}), 2,
                 {"FluxPipeline", "plugins/flux.so", "second/copy.so"});
}

}  // namespace
}  // namespace weft::test
