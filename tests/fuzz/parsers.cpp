// libFuzzer's way into the parsers that are weft's own. WEFT_FUZZ names one; see tools/fuzz.sh.
// Any input may be refused with an InputError. All else is a fault.
#include <fstream>

#include "framework/job/job.h"
#include "framework/job/job_document.h"
#include "framework/media/picture_reader.h"
#include "framework/plugins/stamp.h"
#include "framework/server/form.h"
#include "framework/server/uploads.h"
#include "framework/weights/gguf.h"
#include "framework/weights/safetensors.h"
#include "plugins/text_encoders/tokenizers/clip_tokenizer.h"
#include "plugins/text_encoders/tokenizers/qwen2_tokenizer.h"
#include "plugins/text_encoders/tokenizers/t5_tokenizer.h"
#include "weft/text_cleaning.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

/// The script fills it with a folder for each tokenizer.
fs::path scratch() { return std::getenv("WEFT_FUZZ_FOLDER"); }

fs::path as_file(std::string_view bytes, const fs::path& name = "input") {
  std::ofstream(scratch() / name, std::ios::binary) << bytes;
  return scratch() / name;
}

template <class File>
void read_tensors(std::string_view bytes) {
  const File file(as_file(bytes));
  for (const auto& [name, entry] : file.entries()) {
    file.read(name).clone();
  }
}

void read_prompt(std::string_view text) {
  static const text::ClipTokenizer clip(scratch() / "clip");
  static const text::Qwen2Tokenizer qwen(scratch() / "qwen");
  static const text::T5Tokenizer t5(scratch() / "t5");
  for (const Tokenizer* each : std::array<const Tokenizer*, 3>{&clip, &qwen, &t5}) {
    TORCH_CHECK(each->encode(text, 20).ids.size() == 20);
  }
  unescape_html(repair_text(text));
}

/// The host gives whatever these throw as its reason to refuse the file.
template <class Read>
auto refusing(const Read& read) {
  try {
    return read();
  } catch (const std::exception& error) {
    throw InputError(error.what());
  }
}

void read_stamp(std::string_view bytes) {
  refusing([file = as_file(bytes)] { return check_stamp(file) + build_id(file); });
}

template <class Kind>
auto tokenizer_file(const fs::path& name) {
  return [name](std::string_view bytes) {
    refusing([&] {
      return Kind(as_file(bytes, name).parent_path());
    }).encode("a réd circle, 12 猫", 20);
  };
}

void read_small_picture(std::string_view bytes) {
  constexpr int64_t kMostPixels = 1 << 20;  // more are allowed, and would only slow the search
  if (pixels_in(bytes) <= kMostPixels) {
    read_picture(as_file(bytes));
  }
}

/// The first line is the content type.
void read_body(std::string_view bytes) {
  const size_t end = std::min(bytes.find('\n'), bytes.size());
  const nlohmann::json fields =
      read_fields(std::string(bytes.substr(0, end)), bytes.substr(std::min(end + 1, bytes.size())));
  if (fields.contains("image")) {
    uploaded_bytes("image", fields["image"]);
  }
}

}  // namespace
}  // namespace weft::test

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace weft;
  using namespace weft::test;
  static const auto parse = std::map<std::string, std::function<void(std::string_view)>>{
      {"safetensors", read_tensors<SafetensorsFile>},
      {"gguf", read_tensors<GgufFile>},
      {"stamp", read_stamp},
      {"prompt", read_prompt},
      {"merges", tokenizer_file<text::ClipTokenizer>("clip/merges.txt")},
      {"vocabulary", tokenizer_file<text::Qwen2Tokenizer>("qwen/vocab.json")},
      {"unigram", tokenizer_file<text::T5Tokenizer>("t5/tokenizer.json")},
      {"sentencepiece", tokenizer_file<text::T5Tokenizer>("spiece/spiece.model")},
      {"job",
       [](std::string_view bytes) { const Job job(JobDocument::from_toml(as_file(bytes))); }},
      {"picture", read_small_picture},
      {"body", read_body}}.at(std::getenv("WEFT_FUZZ"));
  try {
    parse({data, size});
  } catch (const InputError&) {
  }
  return 0;
}
