#include "io/input_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <system_error>
#include <utility>

#include <softmargin/errors.hpp>

#include "data/buffer.hpp"
#include "io/decompress.hpp"
#include "io/transcoder.hpp"
#include "learn/memory.hpp"

namespace softmargin {

struct InputFile::State {
  static constexpr std::size_t kReadBytes = std::size_t{64} << 10U;
  static constexpr int kWaitMilliseconds = 100;

  std::string name;
  std::function<void()> waiting;
  int descriptor = -1;
  Buffer<char> raw = Buffer<char>(kReadBytes);
  std::size_t held = 0;  // bytes of `raw` that have not been given out
  bool raw_ended = false;
  std::unique_ptr<Decompressor> decompressor;  // null at the end
  std::string peeked;
  std::unique_ptr<Transcoder> transcoder;
  std::optional<std::pair<std::size_t, std::size_t>> stretch;  // what is left, once confined

  ~State() {
    if (descriptor >= 0) {
      ::close(descriptor);
    }
  }

  [[noreturn]] void fail_with_errno() const {
    const std::error_code error(errno, std::generic_category());
    throw FileError(fmt::format("cannot read {}: {}", name, error.message()));
  }

  // Returns all that is held, which is `least` bytes or more unless the file has ended.
  std::string_view hold(std::size_t least) {
    while (held < least && !raw_ended) {
      pollfd request{descriptor, POLLIN, 0};
      if (::poll(&request, 1, kWaitMilliseconds) <= 0) {
        if (waiting) {
          waiting();
        }
      } else if (const auto count = ::read(descriptor, raw.data() + held, raw.size() - held); count >= 0) {
        held += static_cast<std::size_t>(count);
        raw_ended = count == 0;
      } else if (errno != EINTR && errno != EAGAIN) {
        fail_with_errno();
      }
    }
    return {raw.data(), held};
  }

  std::size_t read(char* out, std::size_t count) {
    std::size_t done = peeked.copy(out, count);
    peeked.erase(0, done);
    while (done < count && decompressor) {
      const std::size_t got = decompressor->read(out + done, count - done);
      if (got == 0) {
        decompressor.reset();
      }
      done += got;
    }
    return done;
  }

  std::size_t read_stretch(char* out, std::size_t count) {
    auto& [at, end] = *stretch;
    count = std::min(count, end - at);
    for (std::size_t done = 0; done < count;) {
      const auto got = ::pread(descriptor, out + done, count - done, static_cast<off_t>(at + done));
      if (got == 0) {
        throw FileError(fmt::format("{}: the file changed while it was read", name));
      }
      if (got < 0 && errno != EINTR) {
        fail_with_errno();
      }
      done += got < 0 ? 0 : static_cast<std::size_t>(got);
    }
    at += count;
    return count;
  }

  std::string_view take() {
    hold(1);
    return {raw.data(), std::exchange(held, 0)};
  }
};

InputFile::InputFile(const std::filesystem::path& path, std::function<void()> waiting)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.name = path == "-" ? "standard input" : path.string();
  state.waiting = std::move(waiting);
  // Without O_NONBLOCK, opening a named pipe waits for its writer, and cannot be interrupted.
  state.descriptor = path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                 : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (state.descriptor < 0) {
    state.fail_with_errno();
  }
  state.decompressor = Decompressor::open(state.hold(2), [&state] { return state.take(); }, state.name);
}

InputFile::~InputFile() = default;

const std::string& InputFile::name() const {
  return state_->name;
}

void InputFile::confine(std::size_t first, std::size_t last) {
  state_->stretch = {first, last};
}

std::size_t InputFile::read(char* out, std::size_t count) {
  if (state_->stretch) {
    return state_->read_stretch(out, count);
  }
  return state_->transcoder ? state_->transcoder->read(out, count) : state_->read(out, count);
}

std::string_view InputFile::peek(std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(state_->read(bytes.data(), count));
  return std::string_view(state_->peeked.insert(0, bytes)).substr(0, bytes.size());
}

void InputFile::decode_from(const std::string& encoding) {
  state_->transcoder = std::make_unique<Transcoder>(
      encoding, [&state = *state_](char* out, std::size_t count) { return state.read(out, count); }, name());
}

InputFile::Mapping InputFile::map() const {
  struct stat status{};
  if (::fstat(state_->descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
    return {};
  }
  const auto size = static_cast<std::size_t>(status.st_size);
  void* pages = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, state_->descriptor, 0);
  if (pages == MAP_FAILED) {
    state_->fail_with_errno();
  }
  return {{static_cast<const char*>(pages), [pages, size](const char*) { ::munmap(pages, size); }}, size};
}

void InputFile::check_room(double bytes, std::size_t room) const {
  if (bytes > static_cast<double>(room)) {
    throw FileError(fmt::format(
        "{}: the content does not fit in memory: it needs at least {:.1f} MiB, and {:.1f} MiB can be spared",
        name(), bytes / 0x1p20, static_cast<double>(room) / 0x1p20));
  }
}

std::size_t room_for(std::size_t bytes) {
  return bytes > 0 ? bytes : learn::memory_limit() / 4 * 3;
}

void report_rows(const ProgressCallback& progress, std::string_view phase, std::size_t rows) {
  if (progress && !progress({phase, static_cast<std::int64_t>(rows)})) {
    throw Interrupted();
  }
}

}  // namespace softmargin
