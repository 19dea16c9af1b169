#include "plugins/wan/prompt_cleaning.h"

#include <ctime>
#include <nlohmann/json.hpp>

#include "examples/pixart/caption.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

void expect_reference_cleaning(const std::string& group) {
  const nlohmann::json pairs = read_json(references() / "prompts.json").at(group);
  ASSERT_FALSE(pairs.empty());
  for (const nlohmann::json& pair : pairs) {
    EXPECT_EQ(wan::clean_prompt(pair[0].get<std::string>()), pair[1].get<std::string>()) << pair[0];
  }
}

TEST(WanPrompts, SoundTextIsCleanedAsInDiffusers) { expect_reference_cleaning("sound"); }
TEST(WanPrompts, CharactersTakeTheirPlainForms) { expect_reference_cleaning("characters"); }
TEST(WanPrompts, EveryHtmlReferenceIsDecoded) { expect_reference_cleaning("references"); }
TEST(WanPrompts, RepairsUncoverFurtherRepairs) { expect_reference_cleaning("layered"); }
TEST(WanPrompts, MisreadUtf8IsRestored) { expect_reference_cleaning("misread"); }

TEST(PixArtCaptions, AreCleanedAsInDiffusers) {
  const nlohmann::json pairs = read_json(references() / "pixart-captions.json").at("pairs");
  ASSERT_FALSE(pairs.empty());
  for (const nlohmann::json& pair : pairs) {
    EXPECT_EQ(pixart::clean_caption(pair[0].get<std::string>()), pair[1].get<std::string>())
        << pair[0];
  }
}

TEST(WanPrompts, GiveTheReferenceIdsOnceCleaned) {
  const nlohmann::json reference = read_json(references() / "prompts.json");
  ASSERT_FALSE(reference["tokenizers"].empty());
  for (const nlohmann::json& entry : reference["tokenizers"]) {
    const auto make = Host::instance().registry.get<TokenizerFactory>(entry["class"], "test");
    const auto tokenizer = make(entry["folder"].get<std::string>());
    for (size_t i = 0; i < reference["sound"].size(); ++i) {
      const std::string prompt = reference["sound"][i][0];
      const TokenIds tokens = tokenizer->encode(wan::clean_prompt(prompt), entry["length"]);
      EXPECT_EQ(tokens.ids, entry["ids"][i].get<std::vector<int64_t>>()) << prompt;
      EXPECT_EQ(tokens.dropped, entry["dropped"][i]) << prompt;
    }
  }
}

TEST(WanPrompts, TenTimesTheLengthTakesAboutTenTimesAsLong) {
  const auto ticks = [](const char* unit, size_t bytes) {
    std::string prompt = "&";
    while (prompt.size() < bytes) {
      prompt += unit;
    }
    const std::clock_t start = std::clock();
    wan::clean_prompt(prompt);
    return std::clock() - start;
  };
  for (const char* unit : {"amp;", "\u0301\u0323", "é\n", "Ã©", "猫Ã©", "\x1b[1", "&lt;"}) {
    // Quadratic time would be a hundred times as long.
    EXPECT_LT(ticks(unit, 1'000'000), 30 * ticks(unit, 100'000)) << unit;
  }
}

}  // namespace
}  // namespace weft::test
