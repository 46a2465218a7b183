// Device memory is one arena that the host cannot touch. New memory holds 0xFF: NaN as a float or a
// double, and -1 as an index.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

#include "harness/machine.hpp"
#include "harness/sanitizers.hpp"

namespace softmargin::harness {
namespace {

constexpr std::size_t kArenaBytes = std::size_t{16} << 30;
constexpr std::size_t kAlignment = 256;  // what cudaMalloc promises; also the least gap between blocks
constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr unsigned char kUnwritten = 0xFF;

constexpr std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

struct Block {
  std::size_t bytes = 0;
  int device = 0;
};
using Blocks = std::map<const unsigned char*, Block>;

struct Memory {
  unsigned char* arena = nullptr;
  std::size_t extent = 0;  // how much of the arena has ever been used
  int accesses = 0;
  Blocks device;
  Blocks pinned;

  Memory() {
    void* space = mmap(nullptr, kArenaBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (space == MAP_FAILED) {
      fault("cannot reserve address space for device memory");
    }
    madvise(space, kArenaBytes, MADV_HUGEPAGE);  // makes each change of protection cheap
    arena = static_cast<unsigned char*>(space);
  }

  void protect(int access) const {
    if (mprotect(arena, extent, access) != 0) {
      fault("cannot change the protection of device memory");
    }
  }

  std::size_t free_bytes() const {
    std::size_t used = 0;
    for (const auto& [start, block] : device) {
      used += block.device == current_device() ? round_up(block.bytes, kAlignment) : 0;
    }
    return machine().settings.memory_bytes - std::min(used, machine().settings.memory_bytes);
  }

  std::size_t first_gap(std::size_t bytes) const {
    std::size_t offset = kAlignment;
    for (const auto& [start, block] : device) {
      if (arena + offset + bytes + kAlignment <= start) {
        break;
      }
      offset = round_up(start - arena + block.bytes + kAlignment, kAlignment);
    }
    return offset;
  }
};

Memory& memory() {
  static auto* const instance = new Memory;
  return *instance;
}

void set_poison(const void* start, std::size_t bytes, bool poisoned) {
  if (has_address_sanitizer()) {
    (poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region)(start, bytes);
  }
}

bool allocation_fails() {
  return ++machine().counters.allocations == machine().settings.failing_allocation;
}

// The gap after a block is filled too, so that an overrun shows without AddressSanitizer.
unsigned char* claim(std::size_t offset, std::size_t bytes) {
  Memory& all = memory();
  const std::size_t extent = round_up(offset + bytes + kAlignment, kHugePage);
  if (extent > all.extent) {
    set_poison(all.arena + all.extent, extent - all.extent, true);
    all.extent = extent;
  }
  unsigned char* start = all.arena + offset;
  const DeviceAccess access;
  set_poison(start, bytes + kAlignment, false);
  std::memset(start, kUnwritten, bytes + kAlignment);
  set_poison(start + bytes, kAlignment, true);
  return start;
}

void retire(const unsigned char* start, std::size_t bytes) {
  const DeviceAccess access;
  if (std::any_of(start + bytes, start + bytes + kAlignment, [](auto byte) { return byte != kUnwritten; })) {
    fault("something wrote past the end of a device allocation of %zu bytes", bytes);
  }
  set_poison(start, bytes, true);
}

// An empty range may start at the end of its block. Another that starts there belongs to a neighbour.
const Blocks::value_type* find_block(const Blocks& blocks, const unsigned char* address, bool is_empty) {
  auto after = blocks.upper_bound(address);
  if (after == blocks.begin()) {
    return nullptr;
  }
  --after;
  return address < after->first + after->second.bytes + (is_empty ? 1 : 0) ? &*after : nullptr;
}

// Pairs of small integers and doubles do not look like this: heaps and stacks lie high in 48 bits.
bool is_resident_host_address(std::uintptr_t word) {
  if (word < (std::uintptr_t{5} << 44) || word >> 48 != 0) {
    return false;
  }
  static const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  unsigned char resident = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): whether it is a pointer is the question
  return mincore(reinterpret_cast<void*>(word / page * page), 1, &resident) == 0 && (resident & 1U) != 0;
}

cudaError_t copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  if (bytes == 0) {
    return cudaSuccess;
  }
  const Space source = locate(from, bytes).space;
  const Space target = locate(to, bytes).space;
  if (from == nullptr || to == nullptr || source == Space::invalid || target == Space::invalid) {
    return refuse(cudaErrorInvalidValue, "a copy leaves its allocation");
  }
  const bool reads_device = source == Space::device;
  const bool writes_device = target == Space::device;
  const cudaMemcpyKind from_device = writes_device ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost;
  const cudaMemcpyKind from_host = writes_device ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost;
  if (kind != cudaMemcpyDefault && kind != (reads_device ? from_device : from_host)) {
    fault("the direction of a copy does not match its pointers");
  }
  const auto* first = static_cast<const char*>(from);
  if (first < static_cast<char*>(to) + bytes && static_cast<char*>(to) < first + bytes) {
    fault("the source and the target of a copy overlap");
  }
  machine().counters.bytes_to_device += writes_device && !reads_device ? bytes : 0;
  machine().counters.bytes_to_host += reads_device && !writes_device ? bytes : 0;
  // Pageable memory is staged before the call returns. Pinned memory is read when the stream gets there.
  if (source == Space::pageable) {
    return enqueue(
        stream, [to, staged = std::string(first, bytes)] { std::memcpy(to, staged.data(), staged.size()); });
  }
  return enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}

}  // namespace

DeviceAccess::DeviceAccess() {
  if (memory().accesses++ == 0) {
    memory().protect(PROT_READ | PROT_WRITE);
  }
}

DeviceAccess::~DeviceAccess() {
  if (--memory().accesses == 0) {
    memory().protect(PROT_NONE);
  }
}

Location locate(const void* address, std::size_t bytes) {
  const auto* first = static_cast<const unsigned char*>(address);
  const bool in_arena = first >= memory().arena && first < memory().arena + kArenaBytes;
  const auto* found = find_block(in_arena ? memory().device : memory().pinned, first, bytes == 0);
  if (found == nullptr) {
    return {in_arena ? Space::invalid : Space::pageable};
  }
  if (bytes > static_cast<std::size_t>(found->first + found->second.bytes - first)) {
    return {Space::invalid};
  }
  return {in_arena ? Space::device : Space::pinned, found->second.device};
}

void check_addresses(std::span<const std::byte> argument) {
  const auto lock = lock_machine();
  for (std::size_t at = 0; at + sizeof(void*) <= argument.size(); at += sizeof(void*)) {
    const void* address = nullptr;
    std::memcpy(static_cast<void*>(&address), &argument[at], sizeof(address));
    const Location location = locate(address, 0);
    if (location.space == Space::device && location.device != current_device()) {
      fault("a launch on device %d is given memory of device %d", current_device(), location.device);
    }
    if (location.space == Space::pageable &&
        is_resident_host_address(reinterpret_cast<std::uintptr_t>(address))) {
      fault("a launch is given a pointer to pageable host memory");
    }
  }
}

}  // namespace softmargin::harness

using namespace softmargin::harness;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the declarations are NVIDIA's

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) {
  return runtime_call([&] {
    if (bytes == 0) {
      *pointer = nullptr;
      return cudaSuccess;
    }
    if (allocation_fails() || bytes > memory().free_bytes()) {
      return cudaErrorMemoryAllocation;
    }
    const std::size_t offset = memory().first_gap(bytes);
    if (offset + bytes + kHugePage > kArenaBytes) {
      return cudaErrorMemoryAllocation;
    }
    unsigned char* start = claim(offset, bytes);
    memory().device[start] = {bytes, current_device()};
    Machine& state = machine();
    state.holdings.device_bytes += bytes;
    state.counters.peak_device_bytes =
        std::max(state.counters.peak_device_bytes, state.holdings.device_bytes);
    *pointer = start;
    return cudaSuccess;
  });
}

cudaError_t cudaFree(void* pointer) {
  return release_call([&] {
    if (pointer == nullptr) {
      return cudaSuccess;
    }
    const auto block = memory().device.extract(static_cast<unsigned char*>(pointer));
    if (block.empty()) {
      fault("cudaFree is given a pointer that is not a live allocation");
    }
    finish_all_streams();
    retire(block.key(), block.mapped().bytes);
    machine().holdings.device_bytes -= block.mapped().bytes;
    return cudaSuccess;
  });
}

cudaError_t cudaMallocHost(void** pointer, std::size_t bytes) {
  return runtime_call([&] {
    *pointer = nullptr;
    if (bytes == 0) {
      return cudaSuccess;
    }
    if (allocation_fails() || posix_memalign(pointer, kAlignment, bytes) != 0) {
      return cudaErrorMemoryAllocation;
    }
    std::memset(*pointer, kUnwritten, bytes);
    memory().pinned[static_cast<unsigned char*>(*pointer)] = {bytes};
    machine().holdings.pinned_bytes += bytes;
    return cudaSuccess;
  });
}

cudaError_t cudaHostAlloc(void** pointer, std::size_t bytes, unsigned /*flags*/) {
  return cudaMallocHost(pointer, bytes);
}

cudaError_t cudaFreeHost(void* pointer) {
  return release_call([&] {
    if (pointer == nullptr) {
      return cudaSuccess;
    }
    const auto block = memory().pinned.extract(static_cast<unsigned char*>(pointer));
    if (block.empty()) {
      fault("cudaFreeHost is given a pointer that is not a live allocation");
    }
    finish_all_streams();
    std::free(pointer);
    machine().holdings.pinned_bytes -= block.mapped().bytes;
    return cudaSuccess;
  });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return runtime_call([&] {
    *free = memory().free_bytes();
    *total = machine().settings.memory_bytes;
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return runtime_call([&] { return copy(to, from, bytes, kind, stream); });
}

// A copy within the device, or from pageable memory to it, may be unfinished on return.
cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return runtime_call([&] {
    const cudaError_t status = copy(to, from, bytes, kind, nullptr);
    const bool waits = locate(to, bytes).space != Space::device || locate(from, bytes).space == Space::pinned;
    return status == cudaSuccess && waits ? wait_for(nullptr) : status;
  });
}

cudaError_t cudaMemsetAsync(void* pointer, int value, std::size_t bytes, cudaStream_t stream) {
  return runtime_call([&] {
    if (bytes == 0) {
      return cudaSuccess;
    }
    if (locate(pointer, bytes).space != Space::device) {
      return refuse(cudaErrorInvalidValue, "cudaMemset leaves its device allocation");
    }
    return enqueue(stream, [=] { std::memset(pointer, value, bytes); });
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
