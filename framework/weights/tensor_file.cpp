#include "framework/weights/tensor_file.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <c10/util/accumulate.h>
#include <c10/util/safe_numerics.h>

#include <bit>
#include <cstring>

namespace weft {
namespace {

static_assert(std::endian::native == std::endian::little);

struct StoredFormat {
  std::string_view name;
  at::ScalarType dtype;
  Packing packing = Packing::none;

  bool has_blocks() const { return packing != Packing::none && dtype == at::kByte; }
};

constexpr auto kFormats = std::to_array<StoredFormat>({
    {"F32", at::kFloat},
    {"BF16", at::kBFloat16},
    {"F16", at::kHalf},
    {"F64", at::kDouble},
    {"F8_E4M3", at::kFloat8_e4m3fn, Packing::fp8_e4m3},
    {"F8_E5M2", at::kFloat8_e5m2, Packing::fp8_e5m2},
    {"Q8_0", at::kByte, Packing::q8_0},
    {"Q4_0", at::kByte, Packing::q4_0},
    {"Q4_1", at::kByte, Packing::q4_1},
    {"Q5_0", at::kByte, Packing::q5_0},
    {"Q5_1", at::kByte, Packing::q5_1},
    {"Q2_K", at::kByte, Packing::q2_k},
    {"Q3_K", at::kByte, Packing::q3_k},
    {"Q4_K", at::kByte, Packing::q4_k},
    {"Q5_K", at::kByte, Packing::q5_k},
    {"Q6_K", at::kByte, Packing::q6_k},
});

// A weight in whole numbers is in some packing that is not known here, but alpha may be one.
constexpr auto kScalarFormats =
    std::to_array<StoredFormat>({{"I64", at::kLong}, {"I32", at::kInt}});

const StoredFormat& format_of(const TensorFile& file, const std::string& name,
                              const TensorFile::Entry& entry) {
  std::vector<std::string_view> known;
  for (const StoredFormat& format : kFormats) {
    if (known.emplace_back(format.name) == entry.dtype) {
      return format;
    }
  }
  for (const StoredFormat& format : kScalarFormats) {
    if (format.name == entry.dtype && are_alike(entry.shape, {})) {
      return format;
    }
  }
  throw file.error(name, " is stored as ", entry.dtype, "; expected one of ", comma_list(known));
}

std::vector<int64_t> long_axes(at::IntArrayRef shape) {
  std::vector<int64_t> axes = shape.vec();
  std::erase(axes, 1);
  return axes;
}

}  // namespace

std::string stored_name_of(at::ScalarType dtype) {
  const auto* format = std::ranges::find(kFormats, dtype, &StoredFormat::dtype);
  TORCH_CHECK(format != kFormats.end() && !format->has_blocks(), "cannot save ", dtype);
  return std::string(format->name);
}

bool are_alike(at::IntArrayRef one, at::IntArrayRef other) {
  return long_axes(one) == long_axes(other);
}

std::string_view TensorFile::span(uint64_t start, uint64_t length, const std::string& part) const {
  const std::string_view bytes = contents();
  if (start > bytes.size() || length > bytes.size() - start) {
    throw InputError(path_.string(), ": truncated: ", part, " ends at byte ", start + length,
                     ", but the file has ", bytes.size());
  }
  return bytes.substr(start, length);
}

void TensorFile::add(const std::string& name, Entry entry) {
  if (!entries_.emplace(name, std::move(entry)).second) {
    throw error(name, " is there twice");
  }
}

uint64_t TensorFile::size_of(const std::string& name, const Entry& entry) const {
  constexpr uint64_t kMostValues = uint64_t{1} << 48;
  const StoredFormat& format = format_of(*this, name, entry);
  const BlockSize block = format.has_blocks()
                              ? block_size(format.packing)
                              : BlockSize{1, static_cast<int>(at::elementSize(format.dtype))};
  uint64_t count = 0;
  if (c10::safe_multiplies_u64(entry.shape, &count) || count > kMostValues ||
      count % block.values != 0 ||
      std::ranges::any_of(entry.shape, [](uint64_t length) { return length > kMostValues; })) {
    throw error(name, " cannot be ", entry.dtype, " ", at::IntArrayRef(entry.shape));
  }
  return count / block.values * block.bytes;
}

Tensor TensorFile::view(std::string_view bytes, at::ScalarType dtype) const {
  const size_t item_size = at::elementSize(dtype);
  const auto count = static_cast<int64_t>(bytes.size() / item_size);
  if (reinterpret_cast<uintptr_t>(bytes.data()) % item_size != 0) {
    // Old writers did not pad the header.
    Tensor aligned = at::empty({count}, dtype);
    std::memcpy(aligned.data_ptr(), bytes.data(), bytes.size());
    MappedFile::forget(bytes);
    return aligned;
  }
  return at::from_blob(
      const_cast<char*>(bytes.data()), {count},
      [mapping = file_, bytes](void* /*data*/) { MappedFile::forget(bytes); }, dtype);
}

Tensor TensorFile::row_scales(const std::string& name, int64_t height) const {
  const at::IntArrayRef shape = entries_.at(name).shape;
  if (!are_alike(shape, {}) && !are_alike(shape, {height})) {
    throw error(name, ": expected one scale, or one for each of ", height, " rows, found ", shape);
  }
  return read(name).flatten().to(at::kFloat).expand({height}).clone(at::MemoryFormat::Contiguous);
}

StoredRows TensorFile::rows(const std::string& name, const std::string& scale) const {
  const Entry& entry = entries_.at(name);
  if (size_of(name, entry) != entry.bytes.size()) {
    throw error(name, " is ", entry.dtype, " ", at::IntArrayRef(entry.shape),
                ", which does not fit its ", entry.bytes.size(), " bytes");
  }
  const StoredFormat& format = format_of(*this, name, entry);
  const int64_t height = entry.shape.empty() ? 1 : entry.shape.front();
  const int64_t count = c10::multiply_integers(entry.shape);
  const int64_t width = count / std::max<int64_t>(height, 1);
  const Tensor scales = scale.empty() ? Tensor() : row_scales(scale, height);
  Tensor data = view(entry.bytes, format.dtype);
  if (format.packing != Packing::none && count > 0) {
    if (width % block_size(format.packing).values == 0) {
      return {data.view(at::kByte).view({height, -1}), format.packing, scales, {0, width}};
    }
    // Blocks that run across rows cannot be divided among ranks.
    data = format.has_blocks()
               ? StoredRows{data.unsqueeze(0), format.packing, {}, {0, count}}.values()
               : data.to(at::kFloat);
  }
  data = data.view({height, width});
  return {scales.defined() ? data * scales.unsqueeze(1) : data};
}

}  // namespace weft
