#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <softmargin/dataset.hpp>
#include <softmargin/options.hpp>

#include "data/threads.hpp"
#include "learn/stopwatch.hpp"

namespace softmargin::learn {

/// All that decides a job's results.
struct Job {
  std::string_view kind;  ///< such as "train"
  const Dataset& data;
  const TrainOptions& options;
  std::vector<std::pair<std::string, std::string>> settings = {};  ///< any beyond the options, by name
  std::optional<std::uint64_t> fingerprint = {};  ///< of the data, if other processes hold its features
};

/// Numbers as one of a job's settings.
std::string list_text(const std::vector<double>& values);

/// What a job has worked out so far, as numbers under keys. Several threads may use it at once.
class Journal {
 public:
  struct Key {
    std::int64_t fit = 0;   ///< which of the job's fits it belongs to
    std::int64_t part = 0;  ///< a hash of the dual problem, or kOutcome
    auto operator<=>(const Key&) const = default;
  };
  using Records = std::map<Key, std::vector<double>>;

  /// The part that stands for all that the job wants of a fit. Putting it drops the fit's other parts.
  static constexpr std::int64_t kOutcome = -1;

  virtual ~Journal() = default;

  /// Takes up the job, or throws FileError if the records are another's. Saves when it ends, in any way.
  void run(const Job& job, const std::function<void()>& work);

  /// Empty if there is no such record.
  std::vector<double> find(const Key& key) const;
  void put(const Key& key, std::vector<double> numbers);
  /// Says that a solve ended early, so that the job must not end without saving.
  void note_unfinished();

  double interval_seconds() const { return interval_seconds_; }
  bool is_due() const;
  void save_if_due();

  /// Throws the FileError for a record that cannot be right.
  [[noreturn]] virtual void refuse(std::string_view fault) const = 0;

 protected:
  explicit Journal(double interval_seconds) : interval_seconds_(interval_seconds) {}

  virtual void claim(const Job& job) = 0;
  virtual void write(const Records& records) const = 0;

  void replace_records(Records records) { records_ = std::move(records); }

 private:
  void save();

  double interval_seconds_;
  mutable std::mutex mutex_;
  Records records_;
  Stopwatch since_save_;
  bool has_news_ = false;
  bool has_unfinished_ = false;
};

/// Null without a checkpoint.
Journal* journal_of(const Resources& resources);

/// Runs a job's work on its threads, and under its checkpoint if it has one.
template <class Task>
auto run_job(const Job& job, const Task& task) {
  return with_threads(job.options.resources.threads, [&] {
    std::optional<decltype(task())> result;
    const auto work = [&] { result.emplace(task()); };
    if (Journal* journal = journal_of(job.options.resources)) {
      journal->run(job, work);
    } else {
      work();
    }
    return std::move(*result);
  });
}

}  // namespace softmargin::learn
