#include "io/label_builder.hpp"

#include <algorithm>
#include <utility>

#include "data/buffer.hpp"

namespace softmargin {

std::vector<std::string> number_in_order(WordIndices& indices) {
  std::vector<std::string> words;
  for (auto& [word, index] : indices) {
    index = static_cast<double>(words.size());
    words.push_back(word);
  }
  return words;
}

double LabelBuilder::arrival_of(const std::string& word) {
  return arrivals_.try_emplace(word, static_cast<double>(arrivals_.size())).first->second;
}

void LabelBuilder::append(const Labels& run) {
  std::vector<double>& values = all_.values;
  if (const std::size_t count = values.size() + run.size(); count > values.capacity()) {
    std::vector<double> larger;
    larger.reserve(4 * count);  // costs nothing until it is used
    prefer_huge_pages(larger.data(), sizeof(double) * larger.capacity());
    larger.assign(values.begin(), values.end());
    values = std::move(larger);
  }
  if (run.words.empty() && arrivals_.empty()) {
    values.insert(values.end(), run.values.begin(), run.values.end());
    return;
  }
  for (std::size_t row = 0, numbers = arrivals_.empty() ? values.size() : 0; row < numbers; ++row) {
    values[row] = arrival_of(all_.text(row));
  }
  std::vector<double> arrivals(run.words.size());
  std::transform(run.words.begin(), run.words.end(), arrivals.begin(),
                 [&](const std::string& word) { return arrival_of(word); });
  for (std::size_t row = 0; row < run.size(); ++row) {
    values.push_back(arrivals.empty() ? arrival_of(run.text(row))
                                      : arrivals[static_cast<std::size_t>(run.values[row])]);
  }
}

Labels LabelBuilder::finish() {
  std::vector<double> ranks(arrivals_.size());
  for (const auto& [word, arrival] : arrivals_) {
    ranks[static_cast<std::size_t>(arrival)] = static_cast<double>(all_.words.size());
    all_.words.push_back(word);
  }
  for (std::size_t row = 0; !ranks.empty() && row < all_.size(); ++row) {
    all_.values[row] = ranks[static_cast<std::size_t>(all_.values[row])];
  }
  arrivals_.clear();
  return std::exchange(all_, {});
}

}  // namespace softmargin
