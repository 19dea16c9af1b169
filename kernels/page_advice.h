#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <string_view>

namespace weft {

/// madvise() for the pages that hold these bytes, which need not begin one.
inline void advise_pages(std::string_view bytes, int advice) {
  const size_t into_page = reinterpret_cast<uintptr_t>(bytes.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<char*>(bytes.data()) - into_page, into_page + bytes.size(), advice);
}

}  // namespace weft
