#include <nlohmann/json.hpp>

#include "tests/support/tensors.h"
#include "tests/support/workspace.h"
#include "weft/files.h"

namespace weft::test {
namespace {

void expect_reference_ids(const std::string& group) {
  const nlohmann::json reference = nlohmann::json::parse(read_file(references() / "tokens.json"));
  ASSERT_EQ(reference[group].size(), 7);
  for (const nlohmann::json& entry : reference[group]) {
    const auto make = Host::instance().registry.get<TokenizerFactory>(entry["class"], "test");
    const auto tokenizer = make(entry["folder"].get<std::string>());
    for (size_t i = 0; i < reference["texts"].size(); ++i) {
      const nlohmann::json& text = reference["texts"][i];
      const TokenIds tokens = tokenizer->encode(text.get<std::string>(), entry["length"]);
      ASSERT_EQ(tokens.ids, entry["ids"][i].get<std::vector<int64_t>>())
          << entry["folder"] << " " << text.dump(-1, ' ', true);
      ASSERT_EQ(tokens.dropped, entry["dropped"][i]) << entry["folder"] << " " << text;
      ASSERT_EQ(tokens.padding, entry["padding"][i]) << entry["folder"] << " " << text;
    }
  }
}

TEST(Tokenizers, GiveTransformersIdsOnSmallVocabularies) { expect_reference_ids("small"); }

TEST(Tokenizers, GiveTransformersIdsOnTheRealFiles) {
  if (std::getenv("WEFT_MODEL_DATA") == nullptr) {
    GTEST_SKIP() << "WEFT_MODEL_DATA is not set";
  }
  expect_reference_ids("real");
}

}  // namespace
}  // namespace weft::test
