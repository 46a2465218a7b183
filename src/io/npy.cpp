#include "io/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include <softmargin/errors.hpp>

#include "data/buffer.hpp"
#include "data/parallel.hpp"
#include "io/label_builder.hpp"
#include "io/text.hpp"

namespace softmargin {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kLongestHeader = 65536;
constexpr std::size_t kLongestWord = 65536;
// Converted between two releases of the file's pages.
constexpr std::size_t kChunkValues = std::size_t{1} << 20U;

// What follows 'key': in the header, which is a Python dictionary.
std::string_view entry(std::string_view header, std::string_view key) {
  const std::size_t value = header.find_first_not_of(": ", header.find(':', header.find(key)));
  return header.substr(std::min(value, header.size()));
}

std::uint64_t bits_at(const char* item, std::size_t bytes, bool big_endian) {
  std::uint64_t bits = 0;
  for (std::size_t k = 0; k < bytes; ++k) {
    bits = bits << 8U | static_cast<unsigned char>(item[big_endian ? k : bytes - 1 - k]);
  }
  return bits;
}

double from_half(std::uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10U & 31U);
  const auto fraction = static_cast<double>(bits & 1023U);
  const double size = exponent == 31
                          ? (fraction == 0 ? HUGE_VAL : std::nan(""))
                          : std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  return bits >> 15U != 0 ? -size : size;
}

void append_utf8(std::string& text, std::uint64_t code) {
  const unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(code > 0x10ffff ? 0xff : more == 0 ? code : 0xff80U >> more | code >> (6 * more));
  for (unsigned k = more; k-- > 0;) {
    text += static_cast<char>(0x80U | (code >> (6 * k) & 0x3fU));
  }
}

}  // namespace

bool NpyFile::recognises(InputFile& file) {
  return file.peek(kMagic.size()) == kMagic;
}

std::string NpyFile::header(std::string_view shape) {
  constexpr std::size_t kBytes = 128;  // a multiple of 64, which aligns the values
  constexpr std::size_t kLength = kBytes - kMagic.size() - 4;
  return std::string(kMagic) + std::string{1, 0, kLength, 0} +
         fmt::format("{:<{}}\n",
                     fmt::format("{{'descr': '<f8', 'fortran_order': False, 'shape': {}, }}", shape),
                     kLength - 1);
}

NpyFile::NpyFile(InputFile& file, std::size_t most_bytes) : file_(file), most_bytes_(kLongestHeader) {
  const int version = static_cast<unsigned char>(read(kMagic.size() + 2).get()[kMagic.size()]);
  if (version < 1 || version > 3) {
    fail(fmt::format("the array has format version {}, and only 1 to 3 can be read", version));
  }
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  const std::size_t length = bits_at(read(length_bytes).get(), length_bytes, false);
  if (length > kLongestHeader) {
    fail("the array's header is corrupted");
  }
  parse_header({read(length).get(), length});
  most_bytes_ = most_bytes;
  data_start_ = kMagic.size() + 2 + length_bytes + length;

  const InputFile::Mapping mapping = file_.map();
  mapped_ = std::string_view(mapping.bytes.get(), mapping.size).starts_with(kMagic);
  if (const std::size_t size = data_start_ + rows_ * columns_ * item_bytes_;
      mapped_ && mapping.size != size) {
    fail(fmt::format("the file is {}: its array needs {} bytes, and it has {}",
                     mapping.size < size ? "truncated" : "corrupted, or holds several arrays", size,
                     mapping.size));
  }
}

void NpyFile::parse_header(std::string_view header) {
  const std::string_view type = entry(header, "descr");
  const std::string_view order = entry(header, "fortran_order");
  std::string_view shape = entry(header, "shape");
  if (type.size() < 4 || !(order.starts_with("True") || order.starts_with("False")) ||
      !shape.starts_with('(')) {
    fail("the array's header is corrupted");
  }
  big_endian_ = type[1] == '>';
  kind_ = type[2];
  std::from_chars(type.data() + 3, type.data() + type.size(), item_bytes_);
  const bool is_word = (kind_ == 'U' || kind_ == 'S') && item_bytes_ > 0 && item_bytes_ <= kLongestWord;
  const bool is_number = std::string_view("fiub").contains(kind_) && std::has_single_bit(item_bytes_) &&
                         item_bytes_ <= 8 && !(kind_ == 'f' && item_bytes_ == 1);
  if (type[0] == '[' || !(is_word || is_number)) {
    fail(fmt::format(
        "the type {} cannot be read; save the array after astype(float), or labels after astype(str)",
        excerpt(type.substr(0, type.find(',')))));
  }
  item_bytes_ *= kind_ == 'U' ? 4 : 1;

  shape = shape.substr(0, shape.find(')'));
  std::vector<std::size_t> sizes;
  for (std::size_t at = shape.find_first_not_of("( "); at != std::string_view::npos;) {
    const auto [end, error] =
        std::from_chars(shape.data() + at, shape.data() + shape.size(), sizes.emplace_back());
    if (error != std::errc()) {
      fail("the array's header is corrupted");
    }
    at = shape.find_first_not_of("L, ", static_cast<std::size_t>(end - shape.data()));
  }
  if (sizes.empty() || sizes.size() > 2) {
    fail(fmt::format("the array has {} dimensions; reshape it to (rows, features)", sizes.size()));
  }
  rows_ = sizes[0];
  columns_ = sizes.size() == 2 ? sizes[1] : 1;
  by_columns_ = order.starts_with("True") && columns_ > 1;
  if (rows_ == 0 || columns_ == 0) {
    fail(rows_ == 0 ? "the file has no rows" : "the array has no columns");
  }
  if (static_cast<double>(rows_) * static_cast<double>(columns_) * static_cast<double>(item_bytes_) >
      0x1p56) {
    fail("the array's header is corrupted: no file holds so many values");
  }
}

void NpyFile::fail(const std::string& message) const {
  throw FileError(fmt::format("{}: {}", file_.name(), message));
}

void NpyFile::check_room(double bytes) const {
  file_.check_room(bytes, most_bytes_);
}

std::shared_ptr<const char> NpyFile::read(std::size_t bytes) {
  check_room(static_cast<double>(bytes));
  const auto buffer = std::make_shared<Buffer<char>>(bytes);
  if (file_.read(buffer->data(), bytes) < bytes) {
    fail("the file is truncated: it ends inside its array");
  }
  return {buffer, buffer->data()};
}

// Each view has a mapping of its own, so that its pages leave the process with it.
NpyFile::View NpyFile::take(std::size_t count) {
  const std::size_t first = std::exchange(next_row_, next_row_ + count);
  View view{whole_, by_columns_ ? 1 : columns_, by_columns_ ? rows_ : 1};
  std::size_t offset = first * view.row_step * item_bytes_;
  if (mapped_) {
    const InputFile::Mapping mapping = file_.map();
    if (mapping.size < data_start_ + rows_ * columns_ * item_bytes_) {
      fail("the file changed while it was read");
    }
    view.data = mapping.bytes;
    offset += data_start_;
  } else if (!whole_) {
    view.data = read((by_columns_ ? rows_ : count) * columns_ * item_bytes_);
    whole_ = by_columns_ ? view.data : nullptr;
    offset = 0;
    // Reading past the end also makes a decompressor compare its checksum.
    if ((by_columns_ || next_row_ == rows_) && !file_.peek(1).empty()) {
      fail("the file is corrupted, or holds several arrays");
    }
  }
  view.data = {view.data, view.data.get() + offset};
  return view;
}

double NpyFile::number_at(const char* item) const {
  const std::uint64_t bits = bits_at(item, item_bytes_, big_endian_);
  if (kind_ == 'f') {
    return item_bytes_ == 8   ? std::bit_cast<double>(bits)
           : item_bytes_ == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                              : from_half(bits);
  }
  const std::size_t spare = 64 - 8 * item_bytes_;
  return kind_ == 'i' ? static_cast<double>(static_cast<std::int64_t>(bits << spare) >> spare)
                      : static_cast<double>(bits);
}

std::string NpyFile::word_at(const char* item) const {
  std::string word(kind_ == 'S' ? std::string_view(item, item_bytes_) : "");
  for (std::size_t at = 0; kind_ == 'U' && at < item_bytes_; at += 4) {
    append_utf8(word, bits_at(item + at, 4, big_endian_));
  }
  return word.erase(word.find_last_not_of('\0') + 1);
}

template <class Real>
Matrix NpyFile::matrix_of(std::size_t count) {
  const std::size_t first_row = next_row_;
  std::shared_ptr<const void> owner;
  if (kind_ == 'f' && item_bytes_ == sizeof(Real) && !big_endian_ && !by_columns_ &&
      data_start_ % sizeof(Real) == 0) {
    owner = take(count).data;
  } else {
    check_room(static_cast<double>(count * columns_ * sizeof(Real)));
    const auto buffer = std::make_shared<Buffer<Real>>(count * columns_);
    owner = {buffer, buffer->data()};
    for (std::size_t done = 0; done < count; done = next_row_ - first_row) {
      const std::size_t chunk = std::min(count - done, blocks_of(kChunkValues, columns_));
      const View view = take(chunk);
      for_each_block(chunk, block_for(columns_), [&](std::size_t first, std::size_t last) {
        Real* out = buffer->data() + (done + first) * columns_;
        for (std::size_t row = first; row < last; ++row) {
          for (std::size_t column = 0; column < columns_; ++column) {
            *out++ = static_cast<Real>(
                number_at(view.data.get() + (row * view.row_step + column * view.column_step) * item_bytes_));
          }
        }
      });
    }
  }
  const std::span values(static_cast<const Real*>(owner.get()), count * columns_);
  try {
    return {count, columns_, values, owner};
  } catch (const InvalidArgument&) {
    const auto at = static_cast<std::size_t>(
        std::find_if_not(values.begin(), values.end(), [](Real value) { return std::isfinite(value); }) -
        values.begin());
    fail(fmt::format("the value at [{}, {}] is {}; fill it in or remove the row", first_row + at / columns_,
                     at % columns_, values[at]));
  }
}

Matrix NpyFile::matrix(std::size_t count) {
  if (kind_ == 'U' || kind_ == 'S') {
    fail("the array holds text, but features must be numbers");
  }
  const bool fits_float = item_bytes_ <= (kind_ == 'f' ? 4U : 2U);
  return fits_float ? matrix_of<float>(count) : matrix_of<double>(count);
}

Labels NpyFile::labels(std::size_t count) {
  check_room(static_cast<double>(count * 2 * sizeof(double)));
  const std::size_t first_row = next_row_;
  const View view = take(count);
  Labels labels{std::vector<double>(count)};
  WordIndices indices;
  std::vector<const double*> index_of_row;
  for (std::size_t row = 0; row < count; ++row) {
    const char* item = view.data.get() + row * item_bytes_;
    if (kind_ != 'U' && kind_ != 'S') {
      labels.values[row] = number_at(item) + 0.0;
      if (!std::isfinite(labels.values[row])) {
        fail(fmt::format("the label at [{}] is {}", first_row + row, labels.values[row]));
      }
    } else if (const std::string word = word_at(item); !word.empty() && is_printable(word)) {
      index_of_row.push_back(&indices[word]);
    } else {
      fail(fmt::format("the label at [{}] is {}, which is empty or not printable", first_row + row,
                       excerpt(word)));
    }
  }
  labels.words = number_in_order(indices);
  std::transform(index_of_row.begin(), index_of_row.end(), labels.values.begin(),
                 [](const double* index) { return *index; });
  return labels;
}

}  // namespace softmargin
