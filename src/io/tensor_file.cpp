#include "io/tensor_file.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include <softmargin/errors.hpp>

#include "io/text.hpp"

namespace softmargin {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are stored as they lie in memory");

constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);
constexpr std::string_view kMetadata = "__metadata__";
constexpr std::string_view kChecksumKey = R"("checksum":")";
constexpr std::size_t kChecksumDigits = 16;

// Where the checksum's digits lie. Quotes inside JSON strings are escaped, so the key cannot be mistaken.
std::size_t checksum_position(std::string_view file) {
  const std::size_t key = file.find(kChecksumKey);
  if (key == std::string_view::npos || file.size() - key < kChecksumKey.size() + kChecksumDigits) {
    throw InvalidArgument("the file is corrupted: it has no checksum");
  }
  return key + kChecksumKey.size();
}

// XXH3 of all that follows the digits, seeded with XXH3 of all that precedes them.
std::string checksum(std::string_view file) {
  const std::size_t position = checksum_position(file);
  const std::string_view after = file.substr(position + kChecksumDigits);
  return fmt::format("{:016x}",
                     XXH3_64bits_withSeed(after.data(), after.size(), XXH3_64bits(file.data(), position)));
}

// Runs a step whose failure can only mean damage.
template <class Step>
auto or_corrupted(const Step& step) {
  try {
    return step();
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(fmt::format("the file is corrupted: {}", error.what()));
  }
}

void check_format(const Json& header, const TensorFormat& format) {
  const Json* metadata = header.find(kMetadata);
  const Json* name = metadata != nullptr ? metadata->find("format") : nullptr;
  if (name == nullptr || name->text() != format.name) {
    throw InvalidArgument(fmt::format("this safetensors file is corrupted, or is no {} file", format.name));
  }
  const std::string version = or_corrupted([&] { return (*metadata)["format_version"].text(); });
  if (parse_number(version).value_or(0) > format.version) {
    throw InvalidArgument(
        fmt::format("the file has format version {}, which is newer than the {} that this "
                    "softmargin reads; upgrade softmargin",
                    version, format.version));
  }
}

std::uint64_t data_size(const Json& header) {
  std::uint64_t size = 0;
  for (const auto& [name, array] : header.members()) {
    if (name != kMetadata) {
      for (const Json& offset : array["data_offsets"].items()) {
        size = std::max(size, offset.count());
      }
    }
  }
  return size;
}

}  // namespace

void TensorWriter::add_array(const std::string& name, const char* type, Json::Array shape,
                             std::span<const std::byte> bytes) {
  const Json::Array offsets{data_.size(), data_.size() + bytes.size()};
  arrays_.emplace_back(name,
                       Json::Object{{"dtype", type}, {"shape", std::move(shape)}, {"data_offsets", offsets}});
  data_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

void TensorWriter::add(const std::string& name, std::span<const double> values) {
  add_array(name, "F64", {Json(values.size())}, std::as_bytes(values));
}

void TensorWriter::add(const std::string& name, std::span<const std::int64_t> values) {
  add_array(name, "I64", {Json(values.size())}, std::as_bytes(values));
}

void TensorWriter::add(const std::string& name, const Matrix& matrix) {
  if (const auto* sparse = std::get_if<Matrix::Sparse>(&matrix.storage())) {
    add(name + ".shape",
        std::array{static_cast<std::int64_t>(matrix.rows()), static_cast<std::int64_t>(matrix.columns())});
    add(name + ".offsets", sparse->offsets);
    add(name + ".indices", sparse->indices);
    add(name + ".values", sparse->values);
  } else if (const auto* doubles = std::get_if<std::span<const double>>(&matrix.storage())) {
    add_array(name, "F64", {matrix.rows(), matrix.columns()}, std::as_bytes(*doubles));
  } else {
    const auto floats = std::get<std::span<const float>>(matrix.storage());
    add(name, Matrix::dense(matrix.rows(), matrix.columns(), {floats.begin(), floats.end()}));
  }
}

std::string TensorWriter::finish(const TensorFormat& format, const Json& description) const {
  Json::Object members = arrays_;
  members.emplace(members.begin(), kMetadata,
                  Json::Object{{"format", format.name},
                               {"format_version", std::to_string(format.version)},
                               {"checksum", std::string(kChecksumDigits, '0')},
                               {"description", description.dump()}});
  std::string header = Json(std::move(members)).dump();
  header.append(kLengthBytes - header.size() % kLengthBytes, ' ');  // aligns the arrays
  const auto length = std::bit_cast<std::array<char, kLengthBytes>>(std::uint64_t{header.size()});
  std::string file(length.begin(), length.end());
  file.append(header).append(data_);
  seal(file);
  return file;
}

void TensorWriter::seal(std::string& file) {
  file.replace(checksum_position(file), kChecksumDigits, checksum(file));
}

bool TensorReader::recognises(std::string_view bytes) {
  if (bytes.size() <= kLengthBytes) {
    return !bytes.empty();
  }
  return bytes[kLengthBytes - 1] == '\0' && bytes[kLengthBytes] == '{';
}

TensorReader::TensorReader(std::string_view bytes, const TensorFormat& format) {
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), std::min(kLengthBytes, bytes.size()));
  if (bytes.size() < kLengthBytes || length > bytes.size() - kLengthBytes) {
    throw InvalidArgument("the file is truncated: it ends inside its header");
  }
  header_ = or_corrupted([&] { return Json::parse(bytes.substr(kLengthBytes, length)); });
  check_format(header_, format);
  data_ = bytes.substr(kLengthBytes + length);
  if (const std::uint64_t size = or_corrupted([&] { return data_size(header_); }); size > data_.size()) {
    throw InvalidArgument(fmt::format("the file is truncated: {} bytes are missing", size - data_.size()));
  }
  if (bytes.substr(checksum_position(bytes), kChecksumDigits) != checksum(bytes)) {
    throw InvalidArgument("the file is corrupted: its checksum does not match");
  }
  description_ = Json::parse(header_[kMetadata]["description"].text());
}

template <class Value>
std::vector<Value> TensorReader::array(const std::string& name, std::string_view type) const {
  const Json& entry = header_[name];
  const Json::Array& offsets = entry["data_offsets"].items();
  if (entry["dtype"].text() != type || offsets.size() != 2 || offsets[0].count() > offsets[1].count() ||
      (offsets[1].count() - offsets[0].count()) % sizeof(Value) != 0) {
    throw InvalidArgument(fmt::format("'{}' is not an array of {}", name, type));
  }
  const std::string_view bytes = data_.substr(offsets[0].count(), offsets[1].count() - offsets[0].count());
  std::vector<Value> values(bytes.size() / sizeof(Value));
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(values.data()));
  return values;
}

std::vector<double> TensorReader::reals(const std::string& name) const {
  return array<double>(name, "F64");
}

std::vector<std::int64_t> TensorReader::integers(const std::string& name) const {
  return array<std::int64_t>(name, "I64");
}

bool TensorReader::has_matrix(const std::string& name) const {
  return header_.find(name) != nullptr || header_.find(name + ".shape") != nullptr;
}

Matrix TensorReader::matrix(const std::string& name) const {
  if (const Json* dense = header_.find(name)) {
    if (const Json::Array& shape = (*dense)["shape"].items(); shape.size() == 2) {
      return Matrix::dense(shape[0].count(), shape[1].count(), reals(name));
    }
  } else if (const auto shape = integers(name + ".shape"); shape.size() == 2 && shape[1] >= 0) {
    return Matrix::sparse(shape[1], integers(name + ".offsets"), integers(name + ".indices"),
                          reals(name + ".values"));
  }
  throw InvalidArgument(fmt::format("'{}' is not a matrix", name));
}

}  // namespace softmargin
