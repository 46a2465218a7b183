#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include <softmargin/dataset.hpp>

namespace softmargin {

using WordIndices = std::map<std::string, double, std::less<>>;

/// Gives each word its index in sorted order, and returns the words.
std::vector<std::string> number_in_order(WordIndices& indices);

/// Joins runs of labels. If any run has words, numbers become words.
class LabelBuilder {
 public:
  void append(const Labels& run);
  std::size_t size() const { return all_.size(); }
  /// Leaves the builder empty.
  Labels finish();

 private:
  double arrival_of(const std::string& word);

  Labels all_;  ///< with words, each value is the word's place in the order of arrival
  WordIndices arrivals_;
};

}  // namespace softmargin
