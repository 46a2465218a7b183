#include "learn/journal.hpp"

#include <fmt/format.h>

#include <softmargin/checkpoint.hpp>
#include <softmargin/errors.hpp>

namespace softmargin::learn {

void Journal::run(const Job& job, const std::function<void()>& work) {
  claim(job);
  since_save_ = {};
  has_unfinished_ = false;
  try {
    work();
  } catch (...) {
    save();
    throw;
  }
  try {
    save();
  } catch (const FileError&) {
    // A finished job's results are in hand, and must not be lost for want of a checkpoint.
    if (has_unfinished_) {
      throw;
    }
  }
}

std::vector<double> Journal::find(const Key& key) const {
  const std::scoped_lock lock(mutex_);
  const auto record = records_.find(key);
  return record == records_.end() ? std::vector<double>() : record->second;
}

void Journal::put(const Key& key, std::vector<double> numbers) {
  {
    const std::scoped_lock lock(mutex_);
    if (key.part == kOutcome) {
      records_.erase(records_.lower_bound(key), records_.lower_bound({key.fit + 1, kOutcome}));
    }
    records_[key] = std::move(numbers);
    has_news_ = true;
  }
  save_if_due();
}

void Journal::note_unfinished() {
  const std::scoped_lock lock(mutex_);
  has_unfinished_ = true;
}

bool Journal::is_due() const {
  const std::scoped_lock lock(mutex_);
  return since_save_.seconds() >= interval_seconds_;
}

void Journal::save_if_due() {
  const std::scoped_lock lock(mutex_);
  if (since_save_.seconds() >= interval_seconds_) {
    save();
  }
}

void Journal::save() {
  if (has_news_) {
    write(records_);
    has_news_ = false;
    since_save_ = {};
  }
}

std::string list_text(const std::vector<double>& values) {
  std::string text;
  for (const double value : values) {
    text += fmt::format("{}{}", text.empty() ? "" : ",", value);
  }
  return text;
}

Journal* journal_of(const Resources& resources) {
  return resources.checkpoint != nullptr ? &resources.checkpoint->journal() : nullptr;
}

}  // namespace softmargin::learn
