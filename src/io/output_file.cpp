#include "io/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <random>
#include <system_error>
#include <utility>

#include <softmargin/errors.hpp>

namespace softmargin {

namespace fs = std::filesystem;

namespace {

// The temporary files, where a signal handler can read them. A command has few outputs open at once.
struct Slot {
  std::atomic<bool> taken;
  std::atomic<bool> filled;
  std::array<char, PATH_MAX> path;
};
std::array<Slot, 8> unfinished;

std::size_t list_unfinished(const std::string& path) {
  for (std::size_t k = 0; k < unfinished.size(); ++k) {
    if (Slot& slot = unfinished[k]; path.size() < slot.path.size() && !slot.taken.exchange(true)) {
      slot.path[path.copy(slot.path.data(), path.size())] = '\0';
      slot.filled = true;
      return k + 1;
    }
  }
  return 0;
}

}  // namespace

void OutputFile::remove_unfinished() {
  for (const Slot& slot : unfinished) {
    if (slot.filled) {
      ::unlink(slot.path.data());
    }
  }
}

OutputFile::OutputFile(const fs::path& path) : name_(path == "-" ? "standard output" : path.string()) {
  std::error_code error;
  const fs::file_type type = fs::status(path, error).type();
  if (path.empty()) {
    throw FileError("cannot write a file whose name is empty");
  }
  if (is_standard_output(path)) {
    descriptor_ = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (type == fs::file_type::regular || type == fs::file_type::not_found) {
    open_temporary(path);
  } else {
    descriptor_ = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  }
  if (descriptor_ < 0) {
    fail(errno);
  }
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) {
    ::close(descriptor_);
  }
  if (!temporary_.empty()) {
    ::unlink(temporary_.c_str());
  }
  if (slot_ > 0) {
    unfinished[slot_ - 1].filled = false;
    unfinished[slot_ - 1].taken = false;
  }
}

// A symbolic link stays a link, and a replaced file keeps its permissions.
void OutputFile::open_temporary(const fs::path& path) {
  target_ = link_target(path);
  struct stat earlier{};
  const bool replaces = ::stat(target_.c_str(), &earlier) == 0;
  if (replaces && ::access(target_.c_str(), W_OK) != 0) {
    fail(errno);
  }
  std::random_device random;
  temporary_ = target_.parent_path() / fmt::format(".softmargin-{:08x}{:08x}", random(), random());
  const mode_t mode = replaces ? earlier.st_mode & 0777U : 0666U;
  descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  slot_ = descriptor_ >= 0 ? list_unfinished(temporary_.native()) : 0;
  if (descriptor_ >= 0 && replaces) {
    ::fchmod(descriptor_, mode);  // undoes the umask, where the file system has permissions
  }
}

void OutputFile::check(const fs::path& path) {
  // Opening a named pipe and closing it would tell its reader that the output has ended.
  if (std::error_code error; !fs::is_fifo(path, error)) {
    const OutputFile trial(path);
  }
}

bool OutputFile::is_standard_output(const fs::path& path) {
  struct stat file{};
  struct stat output{};
  return path == "-" ||
         (path != "/dev/null" && ::stat(path.c_str(), &file) == 0 && ::fstat(STDOUT_FILENO, &output) == 0 &&
          file.st_dev == output.st_dev && file.st_ino == output.st_ino);
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    if (const auto count = ::write(descriptor_, bytes.data(), bytes.size()); count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {  // a pipe that its other user made non-blocking
      pollfd request{descriptor_, POLLOUT, 0};
      ::poll(&request, 1, -1);
    } else if (errno != EINTR) {
      fail(errno);
    }
  }
}

void OutputFile::commit() {
  const bool direct = temporary_.empty();
  if ((!direct && ::fsync(descriptor_) != 0) || ::close(std::exchange(descriptor_, -1)) != 0 ||
      (!direct && ::rename(temporary_.c_str(), target_.c_str()) != 0)) {
    fail(errno);
  }
  temporary_.clear();
}

void OutputFile::fail(int error) const {
  throw FileError(fmt::format("cannot write {}: {}", name_, std::generic_category().message(error)));
}

fs::path link_target(fs::path path) {
  constexpr int kMostLinks = 40;  // as Linux follows
  std::error_code error;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace softmargin
