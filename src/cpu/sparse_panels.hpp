#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "cpu/panels.hpp"
#include "data/buffer.hpp"

// Two ways to hold one panel of sparse rows by feature. Each thread keeps one, and uses it in three steps:
//
//   build(features, stored, for_each)  for_each(visit) calls visit(row in the panel, feature, value)
//   take_columns(...)                  up to kChunkColumns of them
//   part(first, ...)                   those columns against kSparsePanelRows rows, from `first` on
namespace softmargin::cpu {

/// For few features: a dense table of them all.
template <class Real>
class PanelTable {
 public:
  static constexpr std::size_t kRows = kSparsePanelRows;
  static constexpr std::size_t kChunkColumns = std::numeric_limits<Index>::max();

  template <class ForEach>
  void build(std::size_t features, std::size_t stored, const ForEach& for_each) {
    for (const std::uint32_t place : filled_) {
      table_[place] = 0;
    }
    filled_.clear();
    table_.resize(std::max(table_.size(), features * kRows), 0);
    filled_.resize(stored);
    std::uint32_t* place = filled_.data();
    for_each([&](std::size_t row, Index f, Real value) {
      *place = static_cast<std::uint32_t>(f * kRows + row);
      table_[*place++] = value;
    });
  }

  void take_columns(std::span<const std::int64_t> offsets, const Index* features, const Real* values) {
    offsets_ = offsets.data();
    features_ = features;
    values_ = values;
  }

  SparsePanel<Real> part(std::size_t /*first*/, const Real* row_terms, std::size_t count,
                         const Real* column_terms) const {
    return {table_.data(), row_terms, count, offsets_, features_, values_, column_terms, nullptr, 0};
  }

 private:
  Buffer<Real> table_;  // [features][kRows]
  Buffer<std::uint32_t> filled_;
  const std::int64_t* offsets_ = nullptr;
  const Index* features_ = nullptr;
  const Real* values_ = nullptr;
};

/// For many features: a dense table of the panel's common ones, and for each other a list of its rows.
template <class Real>
class PanelIndex {
 public:
  static constexpr std::size_t kRows = 4 * kSparsePanelRows;  // spreads the cost of looking up rare features
  static constexpr std::size_t kChunkColumns = 24;            // whose products stay in the first-level cache

  PanelIndex()
      : starts_(kChunkColumns * kRows), slots_(kChunkColumns * kMostCommon + 1), values_(slots_.size()) {
    std::ranges::fill(starts_, 0);
  }

  template <class ForEach>
  void build(std::size_t features, std::size_t stored, const ForEach& for_each) {
    for (const Index f : seen_) {
      places_[f] = {};
    }
    seen_.clear();
    places_.resize(std::max(places_.size(), features));
    entries_.resize(std::max(entries_.size(), stored));
    seen_.resize(stored + 1);
    std::size_t distinct = 0;
    for_each([&](std::size_t /*row*/, Index f, Real /*value*/) {
      seen_[distinct] = f;
      distinct += places_[f].count++ == 0 ? 1 : 0;
    });
    seen_.resize(distinct);

    common_ = 0;
    std::size_t listed = 0;
    for (const Index f : seen_) {
      const std::size_t count = places_[f].count;
      const bool is_common = kCommonShare * count >= kRows && common_ < kMostCommon;
      places_[f] = {static_cast<std::int64_t>(is_common ? common_++ : listed), is_common ? kCommon : 0};
      listed += is_common ? 0 : count;
    }
    table_.resize(std::max(table_.size(), kRows * common_));
    std::fill_n(table_.begin(), kRows * common_, 0);
    for_each([&](std::size_t row, Index f, Real value) {
      if (Place& place = places_[f]; place.count == kCommon) {
        table_[(row / kSparsePanelRows * common_ + place.first) * kSparsePanelRows + row % kSparsePanelRows] =
            value;
      } else {
        entries_[place.first + place.count++] = {static_cast<std::int32_t>(row), value};
      }
    });
  }

  /// Multiplies the columns' rare features, and lists their common ones.
  void take_columns(std::span<const std::int64_t> offsets, const Index* features, const Real* values) {
    std::int64_t listed = 0;
    for (std::size_t k = 0; k + 1 < offsets.size(); ++k) {
      // No branch here depends on the feature, since none could be predicted.
      rare_.resize(std::max<std::size_t>(rare_.size(), offsets[k + 1] - offsets[k] + 1));
      std::size_t rare = 0;
      for (std::int64_t at = offsets[k]; at < offsets[k + 1]; ++at) {
        const Place place = places_[features[at]];
        slots_[listed] = static_cast<std::int32_t>(place.first);
        values_[listed] = values[at];
        listed += place.count == kCommon ? 1 : 0;
        rare_[rare] = {place, values[at]};
        rare += place.count > 0 ? 1 : 0;
      }
      Real* products = &starts_[k * kRows];
      for (const auto& [place, z] : std::span(rare_).first(rare)) {
        for (const auto& [row, value] : std::span(entries_).subspan(place.first, place.count)) {
          products[row] += value * z;
        }
      }
      offsets_[k + 1] = listed;
    }
  }

  SparsePanel<Real> part(std::size_t first, const Real* row_terms, std::size_t count,
                         const Real* column_terms) {
    return {table_.data() + first * common_,
            row_terms,
            count,
            offsets_.data(),
            slots_.data(),
            values_.data(),
            column_terms,
            starts_.data() + first,
            kRows};
  }

 private:
  // A feature is common in a panel if one row in so many has it: then vectors are faster than a list.
  static constexpr std::size_t kCommonShare = 24;
  static constexpr std::size_t kMostCommon = 4096;  // bounds each thread's table
  static constexpr std::int64_t kCommon = -1;

  struct Place {
    std::int64_t first : 48 = 0;  // of its entries, or its slot in the table
    std::int64_t count : 16 = 0;  // or kCommon
  };
  struct Entry {
    std::int32_t row;
    Real value;
  };

  std::vector<Place> places_;  // by feature
  Buffer<Index> seen_;
  Buffer<Entry> entries_;
  std::size_t common_ = 0;
  Buffer<Real> table_;   // [kRows / kSparsePanelRows][common_][kSparsePanelRows]
  Buffer<Real> starts_;  // [kChunkColumns][kRows]; all zeros between chunks
  std::array<std::int64_t, kChunkColumns + 1> offsets_ = {};
  Buffer<std::int32_t> slots_;
  Buffer<Real> values_;
  std::vector<std::pair<Place, Real>> rare_;  // of one column
};

}  // namespace softmargin::cpu
