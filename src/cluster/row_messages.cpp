#include "cluster/row_messages.hpp"

#include "data/buffer.hpp"

namespace softmargin::cluster {

void RowForm::reserve(Message& message, const Matrix& rows, std::size_t count) const {
  constexpr std::size_t kSpareRows = 8;
  const std::size_t words = is_sparse ? 3 + 3 * rows.stored_values() / (rows.rows() + 1) : columns + 1;
  message.bytes().reserve(message.bytes().size() + (count + kSpareRows) * words * sizeof(double));
}

// A dense row is its values. A sparse one is a list of its columns, and then their values.
void RowForm::put(Message& message, const Matrix& rows, std::size_t row, std::size_t shift) const {
  if (const auto* dense = std::get_if<std::span<const double>>(&rows.storage());
      dense != nullptr && !is_sparse && rows.columns() == columns) {
    message.put_run(dense->data() + row * columns, columns);
    return;
  }
  thread_local std::vector<std::int64_t> indices;
  thread_local std::vector<double> values;
  indices.clear();
  values.assign(is_sparse ? 0 : columns, 0);
  rows.for_each_value(row, [&](std::size_t column, double value) {
    if (!is_sparse) {
      values[column + shift] = value;
    } else if (value != 0 || rows.is_sparse()) {
      indices.push_back(static_cast<std::int64_t>(column + shift));
      values.push_back(value);
    }
  });
  if (is_sparse) {
    message.put(indices);
  }
  message.put_run(values.data(), values.size());
}

Matrix RowForm::get(std::size_t count, const std::function<Reader&(std::size_t)>& source) const {
  if (!is_sparse) {
    const auto values = std::make_shared<Buffer<double>>(count * columns);
    for (std::size_t k = 0; k < count; ++k) {
      source(k).get_run(values->data() + k * columns, columns);
    }
    return {count, columns, std::span<const double>(*values), values};
  }
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> indices;
  std::vector<double> values;
  for (std::size_t k = 0; k < count; ++k) {
    Reader& reader = source(k);
    const auto length = reader.get<std::size_t>();
    const std::size_t first = values.size();
    indices.resize(first + length);
    values.resize(first + length);
    reader.get_run(indices.data() + first, length);
    reader.get_run(values.data() + first, length);
    offsets.push_back(std::ssize(values));
  }
  return Matrix::sparse(columns, std::move(offsets), std::move(indices), std::move(values));
}

}  // namespace softmargin::cluster
