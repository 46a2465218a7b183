#include "data/buffer.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>

#include "data/parallel.hpp"

namespace softmargin {
namespace {
constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20U;
}  // namespace

void prefer_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePage, kHugePage, block, bytes) != nullptr) {
    madvise(block, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);  // only a hint
  }
#endif
}

void prepare_pages(void* block, std::size_t bytes) {
  constexpr std::size_t kPage = 4096;
  prefer_huge_pages(block, bytes);
  if (bytes >= 4 * kHugePage) {
    for_each_block(bytes, 2 * kHugePage, [&](std::size_t first, std::size_t last) {
      for (std::size_t at = first; at < last; at += kPage) {
        static_cast<char*>(block)[at] = 0;
      }
    });
  }
}

void* allocate_block(std::size_t bytes) {
  void* block = nullptr;
  if (posix_memalign(&block, bytes >= kHugePage ? kHugePage : kCacheLine, bytes) != 0) {
    throw std::bad_alloc();
  }
  prefer_huge_pages(block, bytes);
  return block;
}

void free_block(void* block) noexcept {
  std::free(block);
}

}  // namespace softmargin
