#include "cluster/ranks.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include <softmargin/errors.hpp>

#include "data/parallel.hpp"

namespace softmargin::cluster {
namespace {

constexpr std::size_t kUnitBytes = Transport::kUnitBytes;
// An exchange that fits in this allocates nothing, and so cannot fail half way. A larger one costs a call
// more.
constexpr std::size_t kUsualInboxBytes = std::size_t{16} << 20U;
constexpr std::size_t kLongestError = 4096;

std::unique_ptr<Transport> join() {
  // Open MPI's own plug-ins need its symbols to be global. The module is never closed.
  void* module = dlopen("libsoftmargin_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* entry = module == nullptr ? nullptr : dlsym(module, "softmargin_join_mpi");
  if (entry == nullptr) {
    throw Error(fmt::format(
        "--distributed needs MPI, and softmargin built from source where MPI is installed ({})", dlerror()));
  }
  return std::unique_ptr<Transport>(reinterpret_cast<decltype(&softmargin_join_mpi)>(entry)());
}

int checked_count(std::size_t count) {
  if (count > static_cast<std::size_t>(std::numeric_limits<int>::max())) {
    throw Error("the ranks have more to exchange at once than MPI can count; use more ranks");
  }
  return static_cast<int>(count);
}

/// Fills the bytes up to whole units.
int pad(std::string& bytes) {
  const int units = checked_count(blocks_of(bytes.size(), kUnitBytes));
  bytes.resize(units * kUnitBytes);
  return units;
}

/// Returns the total.
int lay_end_to_end(std::span<const int> counts, std::span<int> starts) {
  std::size_t total = 0;
  for (std::size_t k = 0; k < counts.size(); ++k) {
    starts[k] = static_cast<int>(total);
    total += counts[k];
  }
  return checked_count(total);
}

}  // namespace

Ranks::Ranks()
    : transport_(join()),
      rank_(transport_->rank()),
      openings_(transport_->size()),
      counts_(size()),
      starts_(size()),
      usual_inbox_(std::max(kUsualInboxBytes, size() * 2 * kLongestError)) {}

void Ranks::run(const std::function<void()>& job) {
  std::exception_ptr own;
  try {
    Step step = Step::failed;
    Message error;
    try {
      job();
      open(Step::end);
      return;
    } catch (const std::exception& thrown) {
      own = std::current_exception();
      step = dynamic_cast<const Interrupted*>(&thrown) != nullptr ? Step::interrupted : step;
      const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&thrown) != nullptr;
      error.put(std::string_view(lacks_memory ? "out of memory" : thrown.what()).substr(0, kLongestError));
    }
    open(step, error.bytes());
  } catch (const Ended& ended) {
    if (!leads()) {
      return;
    }
    if (own) {
      std::rethrow_exception(own);
    }
    if (ended.step == Step::interrupted) {
      throw Interrupted();
    }
    throw Error(fmt::format("rank {}: {}", ended.rank, ended.message));
  }
}

int Ranks::open(Step step, std::string& bytes) {
  const Opening own{pad(bytes), step, is_asked_to_stop_};
  transport_->all_gather_bytes(&own, sizeof(own), openings_.data());
  tally(size() * sizeof(own));
  is_asked_to_stop_ = std::ranges::any_of(openings_, &Opening::asks_to_stop);

  const auto has_failed = [](const Opening& opening) { return opening.step >= Step::failed; };
  const std::size_t failed = std::ranges::find_if(openings_, has_failed) - openings_.begin();
  for (std::size_t k = 0; k < size(); ++k) {
    counts_[k] = failed == size() || k == failed ? openings_[k].units : 0;
  }
  const int total = lay_end_to_end(counts_, starts_);
  if (failed < size()) {
    transport_->gather(bytes.data(), usual_inbox_.data(), {counts_.data(), starts_.data()});
    throw Ended{failed, openings_[failed].step,
                leads() ? Reader(usual_inbox_.data()).get<std::string>() : ""};
  }
  for (std::size_t k = 0; k < size(); ++k) {
    if (openings_[k].step != openings_[0].step) {
      throw Ended{k, Step::failed, "it is out of step with rank 0; all ranks must run the same command"};
    }
  }
  return total;
}

void Ranks::open(Step step) {
  std::string nothing;
  open(step, nothing);
}

char* Ranks::inbox(int own, int most) {
  large_inbox_ = Buffer<char>();
  if (most * kUnitBytes <= usual_inbox_.size()) {
    return usual_inbox_.data();
  }
  large_inbox_.resize(own * kUnitBytes);
  const std::vector<int> counts = counts_;
  open(Step::ready);
  std::ranges::copy(counts, counts_.begin());
  lay_end_to_end(counts_, starts_);
  return large_inbox_.data();
}

std::vector<Reader> Ranks::readers(const char* bytes) const {
  std::vector<Reader> parts;
  parts.reserve(size());
  for (const int start : starts_) {
    parts.emplace_back(bytes + start * kUnitBytes);
  }
  return parts;
}

void Ranks::tally(std::size_t bytes) {
  ++traffic_.messages;
  traffic_.bytes += static_cast<std::int64_t>(bytes);
}

Reader Ranks::broadcast(Message message) {
  const int units = open(Step::broadcast, message.bytes());
  char* bytes = inbox(units, units);
  message.bytes().copy(bytes, message.bytes().size());
  transport_->broadcast(bytes, units);
  tally(units * kUnitBytes);
  return Reader(bytes);
}

std::vector<Reader> Ranks::gather(Message message) {
  const int total = open(Step::gather, message.bytes());
  char* bytes = inbox(leads() ? total : 0, total);
  transport_->gather(message.bytes().data(), bytes, {counts_.data(), starts_.data()});
  tally(total * kUnitBytes);
  return leads() ? readers(bytes) : std::vector<Reader>();
}

std::vector<Reader> Ranks::all_gather(Message message) {
  const int total = open(Step::all_gather, message.bytes());
  char* bytes = inbox(total, total);
  transport_->all_gather(message.bytes().data(), bytes, {counts_.data(), starts_.data()});
  tally(total * kUnitBytes);
  return readers(bytes);
}

std::vector<Reader> Ranks::all_to_all(std::vector<Message> messages) {
  messages.resize(size());
  std::vector<int> sent(size());
  std::vector<int> sent_starts(size());
  std::ranges::transform(messages, sent.begin(), [](Message& message) { return pad(message.bytes()); });
  Buffer<char> out(lay_end_to_end(sent, sent_starts) * kUnitBytes);
  for (std::size_t k = 0; k < size(); ++k) {
    std::string moved;  // its memory goes as soon as it is copied
    moved.swap(messages[k].bytes());
    moved.copy(out.data() + sent_starts[k] * kUnitBytes, moved.size());
  }

  const std::vector<std::vector<int>> table = collect(sent);  // [from][to]
  std::vector<std::size_t> received(size());
  for (const std::vector<int>& row : table) {
    std::ranges::transform(received, row, received.begin(), std::plus<>());
  }
  const int most = checked_count(std::ranges::max(received));
  open(Step::all_to_all);
  std::ranges::transform(table, counts_.begin(), [&](const std::vector<int>& row) { return row[rank_]; });
  char* in = inbox(lay_end_to_end(counts_, starts_), most);
  transport_->all_to_all(out.data(), {sent.data(), sent_starts.data()}, in, {counts_.data(), starts_.data()});
  tally(std::accumulate(received.begin(), received.end(), std::size_t{0}) * kUnitBytes);
  return readers(in);
}

void Ranks::reduce_words(void* values, std::size_t count, Transport::Reduction reduction) {
  const int words = checked_count(count);
  open(Step::reduce);
  transport_->reduce(values, words, reduction);
  tally(count * kWordBytes);
}

}  // namespace softmargin::cluster
