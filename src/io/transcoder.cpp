#include "io/transcoder.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdint>

#include <softmargin/errors.hpp>

#include "io/text.hpp"

namespace softmargin {

Transcoder::Transcoder(std::string encoding, Source source, std::string file_name)
    : encoding_(std::move(encoding)),
      source_(std::move(source)),
      file_name_(std::move(file_name)),
      converter_(::iconv_open("UTF-8", encoding_.c_str())) {
  if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
    throw FileError(
        fmt::format("cannot read {}: the encoding {} is unknown; `iconv -l` lists the names, such as "
                    "windows-1252, latin1 and utf-16",
                    file_name_, excerpt(encoding_)));
  }
}

Transcoder::~Transcoder() {
  ::iconv_close(converter_);
}

std::size_t Transcoder::read(char* out, std::size_t count) {
  constexpr std::size_t kStepBytes = std::size_t{64} << 10U;
  constexpr std::size_t kMostGrowth = 12;  // one byte of TSCII can be four characters
  while (output_.size() < count && !ended_) {
    const std::size_t held = input_.size();
    input_.resize(held + kStepBytes);
    input_.resize(held + source_(input_.data() + held, kStepBytes));
    ended_ = input_.size() < held + kStepBytes;
    char* from = input_.data();
    std::size_t left = input_.size();
    std::size_t room = kMostGrowth * left;
    output_.resize(output_.size() + room);
    char* to = output_.data() + output_.size() - room;
    const bool stopped = ::iconv(converter_, &from, &left, &to, &room) == static_cast<std::size_t>(-1);
    bytes_converted_ += input_.size() - left;
    if (stopped && (errno != EINVAL || ended_)) {
      throw FileError(fmt::format("{}: byte {} is not valid in the encoding {}", file_name_,
                                  bytes_converted_ + 1, excerpt(encoding_)));
    }
    input_.erase(0, input_.size() - left);
    output_.resize(output_.size() - room);
  }
  const std::size_t given = output_.copy(out, count);
  output_.erase(0, given);
  return given;
}

}  // namespace softmargin
