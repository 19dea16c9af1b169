#include "framework/plugins/stamp.h"

#include <elf.h>

#include <map>
#include <sstream>
#include <vector>

#include "framework/system/mapped_file.h"
#include "weft/error.h"
#include "weft/stamp.h"

namespace weft {
namespace {

using namespace std::string_view_literals;

std::string_view part_of(std::string_view bytes, size_t offset, size_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw std::runtime_error("it is truncated");
  }
  return bytes.substr(offset, size);
}

template <class T>
T read_at(std::string_view bytes, size_t offset) {
  T value{};
  part_of(bytes, offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

struct NoteKind {
  std::string_view owner;  // with its final zero
  uint32_t type;
};

std::string_view find_note(std::string_view notes, size_t alignment, NoteKind kind) {
  constexpr size_t kMostBytes = 1 << 20;
  if (notes.size() > kMostBytes) {
    throw std::runtime_error("its notes are above the limit of 1 MiB");
  }
  const auto aligned = [&](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  for (size_t offset = 0; offset + sizeof(Elf64_Nhdr) <= notes.size();) {
    const auto note = read_at<Elf64_Nhdr>(notes, offset);
    const size_t text = aligned(offset + sizeof note + note.n_namesz);
    if (part_of(notes, offset + sizeof note, note.n_namesz) == kind.owner &&
        note.n_type == kind.type) {
      return part_of(notes, text, note.n_descsz);
    }
    offset = aligned(text + note.n_descsz);
  }
  return {};
}

std::string_view note_in(std::string_view file, NoteKind kind) {
  if (!file.starts_with(ELFMAG) || read_at<char>(file, EI_CLASS) != ELFCLASS64) {
    throw std::runtime_error("it is not a 64-bit shared library");
  }
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  std::string_view note;
  for (size_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = read_at<Elf64_Phdr>(file, header.e_phoff + i * sizeof(Elf64_Phdr));
    // Every segment is checked: dlopen would die of a bus error on one that is cut short.
    const std::string_view bytes = part_of(file, segment.p_offset, segment.p_filesz);
    if (segment.p_type == PT_NOTE && note.empty()) {
      note = find_note(bytes, segment.p_align == 8 ? 8 : 4, kind);
    }
  }
  return note;
}

std::string_view find_stamp(std::string_view file) {
  const std::string_view stamp = note_in(file, {"weft\0"sv, StampNote().type});
  if (stamp.empty()) {
    throw std::runtime_error("it has no ABI stamp, so it is not a weft plugin");
  }
  return stamp.substr(0, stamp.find('\0'));
}

std::map<std::string, std::string> fields_of(std::string_view stamp) {
  std::map<std::string, std::string> fields;
  std::istringstream lines{std::string(stamp)};
  for (std::string key; std::getline(lines, key, '=');) {
    std::getline(lines, fields[key]);
  }
  return fields;
}

}  // namespace

std::string check_stamp(const std::filesystem::path& file) {
  auto found = fields_of(find_stamp(MappedFile(file).bytes()));
  std::vector<std::string> differences;
  for (const auto& [key, expected] : fields_of(WEFT_ABI_FIELDS)) {
    if (found[key] != expected) {
      differences.push_back(
          concat(key, " is ", found[key], " in the plugin and ", expected, " here"));
    }
  }
  if (!differences.empty()) {
    throw std::runtime_error("its ABI differs, so it must be rebuilt: " + comma_list(differences));
  }
  return found["name"];
}

std::string build_id(const std::filesystem::path& file) {
  return std::string(note_in(MappedFile(file).bytes(), {"GNU\0"sv, NT_GNU_BUILD_ID}));
}

}  // namespace weft
