#include "cluster/reading.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <softmargin/errors.hpp>

#include "cluster/holders.hpp"
#include "cluster/row_messages.hpp"
#include "data/density.hpp"
#include "data/fingerprint.hpp"
#include "io/file_part.hpp"
#include "io/label_builder.hpp"
#include "io/text.hpp"

namespace softmargin::cluster {
namespace {

struct Shape {
  std::size_t rows;
  std::size_t columns;
  std::size_t nonzeros;
  int index_base;
};

Shape shape_of(const Dataset& part) {
  const Matrix& rows = part.features();
  std::size_t nonzeros = 0;
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    rows.for_each_value(row, [&](std::size_t, double value) { nonzeros += value != 0 ? 1 : 0; });
  }
  return {rows.rows(), rows.columns(), nonzeros, part.schema().index_base};
}

/// One index 0 anywhere makes it the base of the whole file, and moves the other parts' columns up.
Shape shape_of_whole(std::span<const Shape> parts) {
  Shape whole{0, 0, 0, std::ranges::min(parts, {}, &Shape::index_base).index_base};
  for (const Shape& part : parts) {
    whole.rows += part.rows;
    whole.columns = std::max(whole.columns, part.columns + part.index_base - whole.index_base);
    whole.nonzeros += part.nonzeros;
  }
  return whole;
}

std::optional<Dataset> gather_outline(Ranks& ranks, const std::string& name, const Dataset& part,
                                      const Shape& whole) {
  Message message(part.labels().values, part.weights(), part.labels().words.size());
  for (const std::string& word : part.labels().words) {
    message.put(word);
  }
  LabelBuilder labels;
  std::vector<double> weights;
  std::optional<std::string> first_of_kind[2];  // a number, and a word
  for (Reader& reader : ranks.gather(std::move(message))) {
    Labels run{reader.list<double>()};
    std::ranges::copy(reader.list<double>(), std::back_inserter(weights));
    run.words.resize(reader.get<std::size_t>());
    std::ranges::generate(run.words, [&] { return reader.get<std::string>(); });
    if (auto& first = first_of_kind[run.words.empty() ? 0 : 1]; !first && run.size() > 0) {
      first = fmt::format("{} in row {}", excerpt(run.text(0)), labels.size() + 1);
    }
    labels.append(run);
  }
  if (!ranks.leads()) {
    return std::nullopt;
  }
  if (const auto& [number, word] = first_of_kind; number && word) {
    throw FileError(
        fmt::format("{}: the label {} is a word, but {} is a number; labels must be all numbers or all words",
                    name, *word, *number));
  }
  Schema schema = part.schema();
  schema.index_base = whole.index_base;
  return Dataset(Matrix::sparse(whole.columns, std::vector<std::int64_t>(whole.rows + 1), {}, {}),
                 labels.finish(), std::move(schema), std::move(weights));
}

Matrix deal(const Holders& holders, std::optional<Dataset> part, std::span<const Shape> shapes,
            const Shape& whole) {
  Ranks& ranks = holders.ranks;
  const Dealing& dealing = holders.dealing;
  std::vector<std::size_t> starts{0};
  for (const Shape& shape : shapes) {
    starts.push_back(starts.back() + shape.rows);
  }
  const RowForm form{whole.columns, !dense_is_smaller(whole.rows, whole.columns, whole.nonzeros)};
  const std::size_t shift = shapes[ranks.rank()].index_base - whole.index_base;
  std::vector<Message> messages(ranks.size());
  for (Message& message : messages) {
    form.reserve(message, part->features(), part->rows() / ranks.size());
  }
  for (std::size_t row = 0; row < part->rows(); ++row) {
    form.put(messages[dealing.holder(starts[ranks.rank()] + row)], part->features(), row, shift);
  }
  part.reset();
  std::vector<Reader> received = ranks.all_to_all(std::move(messages));
  std::size_t source = 0;
  const std::size_t own = ranks.rank();
  return form.get(dealing.held(own, whole.rows), [&](std::size_t place) -> Reader& {
    while (dealing.row(own, place) >= starts[source + 1]) {
      ++source;
    }
    return received[source];
  });
}

}  // namespace

DataShare read_share(Ranks& ranks, const std::filesystem::path& path, const ReadOptions& options) {
  std::optional<Dataset> part =
      read_part(path, options,
                {ranks.rank(), ranks.size(), [&](const std::string& own) { return ranks.collect(own); }});
  const std::vector<Shape> shapes = ranks.collect(shape_of(*part));
  const Shape whole = shape_of_whole(shapes);
  if (whole.rows < ranks.size()) {
    throw FileError(whole.rows == 0 ? fmt::format("{}: the file has no rows", path.string())
                                    : fmt::format("{}: the file has {} rows, too few for {} ranks",
                                                  path.string(), whole.rows, ranks.size()));
  }
  const Holders holders(ranks, whole.rows);
  DataShare share{.all_rows = whole.rows, .outline = gather_outline(ranks, path.string(), *part, whole)};
  share.rows = deal(holders, std::exchange(part, std::nullopt), shapes, whole);
  const std::vector<std::uint64_t> digests = holders.gather_by_row(row_digests(share.rows));
  share.fingerprint = share.outline ? fingerprint(*share.outline, digests) : 0;
  return share;
}

}  // namespace softmargin::cluster
