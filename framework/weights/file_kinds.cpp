#include "framework/weights/file_kinds.h"

#include "framework/weights/gguf.h"
#include "framework/weights/safetensors.h"

namespace weft {

TensorFile open_tensor_file(const std::filesystem::path& path) {
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  if (bytes.starts_with(GgufFile::kMagic)) {
    return GgufFile(path);
  }
  // The length that begins a safetensors file may look like anything, but its highest bytes are 0.
  const bool has_length = bytes.substr(0, 9).ends_with(std::string_view("\0\0\0\0{", 5));
  if (!has_length && (bytes.starts_with("PK\3\4") || bytes.starts_with('\x80'))) {
    throw pickle_refusal(path);
  }
  return SafetensorsFile(path);
}

InputError pickle_refusal(const std::filesystem::path& path) {
  return InputError(
      path.string(),
      ": a pickle, which can run code when it is read; expected safetensors or GGUF. To convert "
      "it:\n  python -c \"import sys, torch, safetensors.torch as s; s.save_file({k: "
      "v.clone().contiguous() for k, v in torch.load(sys.argv[1], 'cpu', "
      "weights_only=True).items()}, sys.argv[2])\" FILE FILE.safetensors");
}

}  // namespace weft
