#include "framework/system/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "kernels/page_advice.h"
#include "weft/error.h"

namespace weft {

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code failure;
  const size_t size = std::filesystem::file_size(path, failure);
  if (failure) {
    throw InputError(
        path.string(), ": cannot be read: ",
        failure == std::errc::not_supported ? "it is not a regular file" : failure.message());
  }
  if (size == 0) {
    return;
  }
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* data = file < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  const int cause = errno;
  close(file);
  if (data == MAP_FAILED) {
    throw InputError(path.string(), ": cannot be read: ", std::strerror(cause));
  }
  bytes_ = {static_cast<const char*>(data), size};
}

MappedFile::~MappedFile() { munmap(const_cast<char*>(bytes_.data()), bytes_.size()); }

void MappedFile::forget(std::string_view part) { advise_pages(part, MADV_DONTNEED); }

}  // namespace weft
