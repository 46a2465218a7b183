#include "cuda/rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "data/buffer.hpp"
#include "data/parallel.hpp"

namespace softmargin::cuda {
namespace {

using solver::Encoding;

/// cuBLAS multiplies signed bytes, so a grid's are stored less this.
constexpr int kByteShift = 128;

template <class T>
T* typed(const DeviceArray<std::byte>& array) {
  return reinterpret_cast<T*>(array.get());
}

std::size_t stored_rows(const Encoding& encoding) {
  return static_cast<std::size_t>(encoding.rows()) + static_cast<std::size_t>(encoding.guest_room());
}

std::size_t stored_values(const Encoding& encoding, Element element) {
  return encoding.sparse() ? encoding.sparse()->values.size()
                           : stored_rows(encoding) * row_width(encoding, element);
}

/// Uploads `count` items of `width` values. convert(first, last, T*) writes those of a run of items.
template <class T, class Convert>
void upload_converted(Stream& stream, T* device, std::size_t count, std::size_t width,
                      const Convert& convert) {
  const std::size_t piece = std::max<std::size_t>(1, Stream::kPieceBytes / (width * sizeof(T)));
  for (std::size_t start = 0; start < count; start += piece) {
    const std::size_t items = std::min(piece, count - start);
    stream.upload(device + start * width, items * width, [&](T* staged) {
      for_each_block(items, block_for(8 * width), [&](std::size_t first, std::size_t last) {
        convert(start + first, start + last, staged + first * width);
      });
    });
  }
}

/// The term of a row of floating-point values: its squared norm as stored, for an RBF.
template <class T>
T term_of(const DeviceRows& rows, std::span<const double> values) {
  if (rows.kernel.type != KernelType::rbf) {
    return 0;
  }
  const double factor = 1 / rows.unit;
  return static_cast<T>(std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(), [&](double x) {
    const double stored = static_cast<T>(x * factor);
    return stored * stored;
  }));
}

template <class T>
void upload_floats(const DeviceRows& rows, std::size_t start, std::size_t count, Stream& stream) {
  const auto store = [factor = 1 / rows.unit](double x) { return static_cast<T>(x * factor); };
  Buffer<T> terms(count);
  if (const auto& sparse = rows.encoding.sparse()) {
    const auto offsets = std::span(sparse->offsets).subspan(start, count + 1);
    const auto from = static_cast<std::size_t>(offsets.front());
    const auto stored = static_cast<std::size_t>(offsets.back()) - from;
    const double* values = sparse->values.data();
    upload_converted(stream, typed<T>(rows.values) + from, stored, 1,
                     [&](std::size_t first, std::size_t last, T* out) {
                       std::transform(values + from + first, values + from + last, out, store);
                     });
    for_each_block(count, block_for(rows.mean_width), [&](std::size_t first, std::size_t last) {
      for (std::size_t row = first; row < last; ++row) {
        terms[row] = term_of<T>(rows, {values + offsets[row], values + offsets[row + 1]});
      }
    });
    stream.upload(rows.offsets.get() + start, offsets);
    stream.upload(rows.indices.get() + from, std::span(sparse->features).subspan(from, stored));
  } else {
    upload_converted(stream, typed<T>(rows.values) + start * rows.width, count, rows.width,
                     [&](std::size_t first, std::size_t last, T* out) {
                       std::vector<double> values(rows.width);
                       for (std::size_t row = first; row < last; ++row) {
                         rows.encoding.read(static_cast<Index>(start + row), values.data());
                         out = std::transform(values.begin(), values.end(), out, store);
                         terms[row] = term_of<T>(rows, values);
                       }
                     });
  }
  stream.upload(typed<T>(rows.terms) + start, terms);
}

// A shift s leaves distances alone, and <x, z> = <x - s, z - s> + sum of s * (x - s / 2) + the same of z.
void upload_bytes(const DeviceRows& rows, std::size_t start, std::size_t count, Stream& stream) {
  const std::size_t width = rows.width;
  const std::uint8_t* bytes = rows.encoding.grid()->bytes.data() + start * width;
  const bool rbf = rows.kernel.type == KernelType::rbf;
  Buffer<std::uint32_t> terms(count);
  upload_converted(
      stream, typed<std::int8_t>(rows.values) + start * width, count, width,
      [&](std::size_t first, std::size_t last, std::int8_t* out) {
        for (std::size_t row = first; row < last; ++row) {
          std::uint32_t term = 0;
          for (const std::uint8_t byte : std::span(bytes + row * width, width)) {
            const int stored = byte - kByteShift;
            *out++ = static_cast<std::int8_t>(stored);
            term += static_cast<std::uint32_t>(rbf ? stored * stored : kByteShift * (byte - kByteShift / 2));
          }
          terms[row] = term;
        }
      });
  stream.upload(typed<std::uint32_t>(rows.terms) + start, terms);
}

}  // namespace

DeviceRows::DeviceRows(const Encoding& source, Element type, Workspace& workspace)
    : encoding(source),
      element(type),
      kernel(encoding.kernel()),
      features(encoding.features()),
      width(row_width(encoding, type)),
      mean_width(encoding.sparse() ? encoding.row_length() - 1 : width) {
  const std::size_t count = stored_rows(encoding);
  const std::size_t stored = stored_values(encoding, element);
  Memory& memory = workspace.device.memory;
  values = memory.allocate<std::byte>(stored * bytes_of(element), nullptr);
  terms = memory.allocate<std::byte>(count * product_bytes(element), nullptr);
  if (encoding.sparse()) {
    offsets = memory.allocate<std::int64_t>(count + 1, nullptr);
    indices = memory.allocate<Index>(stored, nullptr);
  }
  if (element == Element::int8) {
    unit = encoding.grid()->step;
  } else if (element == Element::float32 && kernel.gamma > 0) {
    // A power of two near 1 / sqrt(gamma) brings any data into float's range, and rounds nothing.
    unit = std::ldexp(1.0, -std::ilogb(kernel.gamma) / 2);
  }
  upload(0, encoding.rows(), workspace.stream);
  workspace.wait();  // other streams will read them
}

void DeviceRows::upload(Index first, Index count, Stream& stream) const {
  const auto convert = element == Element::int8      ? upload_bytes
                       : element == Element::float32 ? upload_floats<float>
                                                     : upload_floats<double>;
  convert(*this, static_cast<std::size_t>(first), static_cast<std::size_t>(count), stream);
}

std::size_t row_width(const Encoding& encoding, Element element) {
  if (encoding.sparse()) {
    return encoding.sparse()->longest;
  }
  return element == Element::int8 ? encoding.grid()->stride
                                  : round_up<std::size_t>(static_cast<std::size_t>(encoding.features()), 4);
}

std::size_t rows_bytes(const Encoding& encoding, Element element) {
  const std::size_t count = stored_rows(encoding);
  const std::size_t stored = stored_values(encoding, element);
  const std::size_t structure =
      encoding.sparse() ? (count + 1) * sizeof(std::int64_t) + stored * sizeof(Index) : 0;
  return stored * bytes_of(element) + count * product_bytes(element) + structure + 4 * kAlignment;
}

bool has_int8_form(const Encoding& encoding) {
  constexpr auto kWidest = std::numeric_limits<std::int32_t>::max() / (kByteShift * kByteShift);
  return encoding.grid() && !encoding.sparse() && encoding.grid()->stride <= kWidest;
}

}  // namespace softmargin::cuda
