#include "io/decompress.hpp"

#define ZLIB_CONST
#include <archive.h>
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <exception>
#include <limits>

#include <softmargin/errors.hpp>

namespace softmargin {
namespace {

[[noreturn]] void fail(const std::string& file_name, const char* detail) {
  throw FileError(fmt::format("{}: the compressed data is truncated or damaged ({})", file_name,
                              detail != nullptr ? detail : "it ends too early"));
}

// libarchive reads gzip too, but ignores its checksum, and so would pass on damaged digits.
class Gzip : public Decompressor {
 public:
  Gzip(Supply supply, std::string file_name) : supply_(std::move(supply)), file_name_(std::move(file_name)) {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipWrapper) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;
  ~Gzip() override { inflateEnd(&stream_); }

  std::size_t read(char* out, std::size_t count) override {
    const auto room = static_cast<uInt>(std::min<std::size_t>(count, std::numeric_limits<uInt>::max()));
    stream_.next_out = reinterpret_cast<Bytef*>(out);
    stream_.avail_out = room;
    while (stream_.avail_out == room && has_input()) {
      if (between_members_ && *stream_.next_in == 0) {  // padding
        ++stream_.next_in;
        --stream_.avail_in;
        continue;
      }
      const int status = inflate(&stream_, Z_NO_FLUSH);
      between_members_ = status == Z_STREAM_END;
      if (between_members_ ? inflateReset(&stream_) != Z_OK : status != Z_OK) {
        fail(file_name_, stream_.msg);
      }
    }
    return room - stream_.avail_out;
  }

 private:
  bool has_input() {
    if (stream_.avail_in == 0) {
      const std::string_view bytes = supply_();
      stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
      stream_.avail_in = static_cast<uInt>(bytes.size());
    }
    if (stream_.avail_in == 0 && !between_members_) {
      fail(file_name_, nullptr);
    }
    return stream_.avail_in > 0;
  }

  Supply supply_;
  std::string file_name_;
  z_stream stream_{};
  bool between_members_ = false;
};

class Archive : public Decompressor {
 public:
  Archive(Supply supply, std::string file_name)
      : supply_(std::move(supply)), file_name_(std::move(file_name)) {
    archive* stream = stream_.get();
    if (stream == nullptr) {
      throw std::bad_alloc();
    }
    archive_read_support_filter_bzip2(stream);
    archive_read_support_filter_xz(stream);
    archive_read_support_filter_zstd(stream);
    archive_read_support_format_raw(stream);
    archive_read_support_format_empty(stream);
    check(archive_read_open(stream, this, nullptr, next_bytes, nullptr) == ARCHIVE_OK);
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(stream, &entry);
    empty_ = status == ARCHIVE_EOF;
    check(empty_ ? archive_errno(stream) == 0 : status == ARCHIVE_OK);
  }

  std::size_t read(char* out, std::size_t count) override {
    const la_ssize_t got = empty_ ? 0 : archive_read_data(stream_.get(), out, count);
    check(got >= 0);
    return static_cast<std::size_t>(got);
  }

 private:
  static la_ssize_t next_bytes(archive* /*stream*/, void* opaque, const void** start) {
    auto& self = *static_cast<Archive*>(opaque);
    try {
      const std::string_view bytes = self.supply_();
      *start = bytes.data();
      return std::ssize(bytes);
    } catch (...) {
      self.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  void check(bool succeeded) const {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    if (!succeeded) {
      fail(file_name_, archive_error_string(stream_.get()));
    }
  }

  Supply supply_;
  std::string file_name_;
  std::exception_ptr failure_;  // exceptions must not cross libarchive
  std::unique_ptr<archive, decltype(&archive_read_free)> stream_{archive_read_new(), archive_read_free};
  bool empty_ = false;
};

}  // namespace

std::unique_ptr<Decompressor> Decompressor::open(std::string_view start, Supply supply,
                                                 std::string file_name) {
  if (start.starts_with("\x1f\x8b")) {
    return std::make_unique<Gzip>(std::move(supply), std::move(file_name));
  }
  return std::make_unique<Archive>(std::move(supply), std::move(file_name));
}

}  // namespace softmargin
