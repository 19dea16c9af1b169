#include "framework/weights/gguf.h"

#include <cstring>

namespace weft {
namespace {

constexpr uint64_t kMostEntries = 1 << 16;  // tensors, and keys
constexpr uint64_t kLongestName = 1 << 10;
constexpr uint64_t kMostAxes = 8;
constexpr uint64_t kLargestHeader = 100'000'000;

// ComfyUI's converter flattens tensors, and keeps their shapes under these keys.
constexpr std::string_view kTrueShape = "comfy.gguf.orig_shape.";

enum class Value : uint8_t { uint32 = 4, text = 8, list = 9 };
constexpr std::array<uint64_t, 13> kValueBytes = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};

std::string type_name(uint32_t type) {
  constexpr std::array kNames = {
      "F32",     "F16",    "Q4_0",    "Q4_1",  "Q4_2",   "Q4_3",  "Q5_0",  "Q5_1",
      "Q8_0",    "Q8_1",   "Q2_K",    "Q3_K",  "Q4_K",   "Q5_K",  "Q6_K",  "Q8_K",
      "IQ2_XXS", "IQ2_XS", "IQ3_XXS", "IQ1_S", "IQ4_NL", "IQ3_S", "IQ2_S", "IQ4_XS",
      "I8",      "I16",    "I32",     "I64",   "F64",    "IQ1_M", "BF16"};
  return type < kNames.size() ? kNames[type] : concat("GGUF type ", type);
}

}  // namespace

/// Reads the header's fields, one after another.
class GgufFile::Header {
 public:
  explicit Header(const GgufFile& file) : file_(&file) {}

  uint64_t position() const { return position_; }

  template <class Number>
  Number number() {
    Number value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  template <class Number = uint64_t>
  uint64_t count(const char* what, uint64_t limit) {
    const uint64_t value = number<Number>();
    if (value > limit) {
      throw damage(what, " is ", value, ", and the limit is ", limit);
    }
    return value;
  }

  std::string name() { return std::string(take(count("the length of a name", kLongestName))); }

  uint32_t value_type() { return count<uint32_t>("a value's type", kValueBytes.size() - 1); }

  void skip(uint32_t type) {
    if (static_cast<Value>(type) != Value::list) {
      return skip_items(type, 1);
    }
    const uint32_t item = value_type();
    skip_items(item, count("the length of a list", kLargestHeader));
  }

  /// A list of whole numbers.
  std::vector<int64_t> shape(uint32_t type) {
    const uint64_t size = static_cast<Value>(type) == Value::list ? kValueBytes[value_type()] : 0;
    if (size < sizeof(int32_t)) {
      throw damage("a shape is not a list of whole numbers");
    }
    std::vector<int64_t> axes(count("a number of axes", kMostAxes));
    for (int64_t& length : axes) {
      length = size == sizeof length ? number<int64_t>() : number<int32_t>();
    }
    return axes;
  }

  template <class... Parts>
  InputError damage(const Parts&... parts) const {
    return InputError(file_->path().string(), ": its GGUF header is damaged: ", parts...);
  }

  std::string_view take(uint64_t length) {
    static const std::string part = "the header";
    const std::string_view bytes = file_->span(position_, length, part);
    position_ += length;
    if (position_ > kLargestHeader) {
      throw damage("it is longer than the limit of ", kLargestHeader, " bytes");
    }
    return bytes;
  }

 private:
  void skip_items(uint32_t type, uint64_t items) {
    if (static_cast<Value>(type) == Value::list) {
      throw damage("it has lists within lists");
    }
    take(items * kValueBytes[type]);
    for (uint64_t i = 0; i < items && static_cast<Value>(type) == Value::text; ++i) {
      take(number<uint64_t>());
    }
  }

  const GgufFile* file_;
  uint64_t position_ = 0;
};

GgufFile::GgufFile(std::filesystem::path file) : TensorFile(std::move(file)) {
  Header header(*this);
  header.take(kMagic.size());
  if (const auto version = header.number<uint32_t>(); version != 2 && version != 3) {
    throw InputError(path().string(), ": expected GGUF version 2 or 3, little-endian, found ",
                     version);
  }
  const uint64_t tensor_count = header.count("the number of tensors", kMostEntries);
  uint64_t alignment = 32;
  std::map<std::string, std::vector<int64_t>> true_shapes;
  for (uint64_t keys = header.count("the number of keys", kMostEntries); keys > 0; --keys) {
    const std::string key = header.name();
    const uint32_t type = header.value_type();
    if (key == "general.alignment" && static_cast<Value>(type) == Value::uint32) {
      alignment = std::max(header.number<uint32_t>(), 1U);
    } else if (key.starts_with(kTrueShape)) {
      true_shapes[key.substr(kTrueShape.size())] = header.shape(type);
    } else {
      header.skip(type);
    }
  }

  std::vector<std::tuple<std::string, Entry, uint64_t>> tensors(tensor_count);
  for (auto& [name, entry, offset] : tensors) {
    name = header.name();
    entry.shape.resize(header.count<uint32_t>("a number of axes", kMostAxes));
    std::generate(entry.shape.rbegin(), entry.shape.rend(),
                  [&] { return header.number<int64_t>(); });
    entry.dtype = type_name(header.number<uint32_t>());
    offset = header.count("a tensor's place", INT64_MAX);
  }
  const uint64_t data_start = (header.position() + alignment - 1) / alignment * alignment;
  for (auto& [name, entry, offset] : tensors) {
    entry.bytes = span(data_start + offset, size_of(name, entry), "tensor " + name);
    if (true_shapes.contains(name)) {
      entry.shape = true_shapes.at(name);
    }
    add(name, entry);
  }
}

}  // namespace weft
