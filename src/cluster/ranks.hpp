#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cluster/message.hpp"
#include "cluster/transport.hpp"
#include "data/buffer.hpp"

namespace softmargin::cluster {

/// What has passed between the ranks. Bytes count once, however many ranks receive them.
struct Traffic {
  std::int64_t messages = 0;  ///< collective calls of MPI
  std::int64_t bytes = 0;
};

/// The processes of one MPI job, of which rank 0 leads. All make the same exchanges in the same order.
///
/// Every exchange opens with the same call, in which each rank says what it is about to send. A rank that has
/// failed makes that call too, and so meets the others wherever they are: none is left waiting.
class Ranks {
 public:
  /// Loads MPI and joins the job. Throws Error if it cannot be loaded.
  Ranks();

  std::size_t rank() const { return rank_; }
  std::size_t size() const { return openings_.size(); }
  bool leads() const { return rank_ == 0; }
  /// The same for ranks that share a machine.
  int machine() const { return transport_->machine(); }

  /// All exchanges must happen within this. If the job throws on any rank, it ends on all. The leader then
  /// throws the error of the first rank that failed, and the others return.
  void run(const std::function<void()>& job);

  // Readers are valid until the next exchange, and lists of them go by rank.

  /// The leader's message.
  Reader broadcast(Message message);
  /// Empty except on the leader.
  std::vector<Reader> gather(Message message);
  std::vector<Reader> all_gather(Message message);
  /// Takes a message for each rank, or none at all.
  std::vector<Reader> all_to_all(std::vector<Message> messages);
  template <class Value>
  void reduce(std::span<Value> values, Transport::Reduction reduction) {
    static_assert(sizeof(Value) == kWordBytes);
    reduce_words(values.data(), values.size(), reduction);
  }

  /// Every rank's value.
  template <class Value>
  std::vector<Value> collect(const Value& own) {
    std::vector<Value> values;
    for (Reader& reader : all_gather(Message(own))) {
      values.push_back(reader.get<Value>());
    }
    return values;
  }

  /// The others learn of it with the next exchange.
  void ask_to_stop() { is_asked_to_stop_ = true; }
  bool is_asked_to_stop() const { return is_asked_to_stop_; }

  const Traffic& traffic() const { return traffic_; }

 private:
  static constexpr std::size_t kWordBytes = 8;

  enum class Step : std::uint8_t {
    broadcast,
    gather,
    all_gather,
    all_to_all,
    reduce,
    ready,
    end,
    failed,
    interrupted
  };

  struct Opening {
    int units = 0;
    Step step = Step::end;
    bool asks_to_stop = false;
  };

  /// Thrown on every rank at once.
  struct Ended {
    std::size_t rank;  ///< the first that failed
    Step step;
    std::string message;  ///< for the leader
  };

  /// Lays the ranks' messages out end to end, and returns their total units. Throws Ended.
  int open(Step step, std::string& bytes);
  void open(Step step);
  /// A place to receive `own` units, in an exchange in which no rank receives more than `most`.
  char* inbox(int own, int most);
  std::vector<Reader> readers(const char* bytes) const;
  void reduce_words(void* values, std::size_t count, Transport::Reduction reduction);
  void tally(std::size_t bytes);

  std::unique_ptr<Transport> transport_;
  std::size_t rank_;
  std::vector<Opening> openings_;
  std::vector<int> counts_;
  std::vector<int> starts_;
  Buffer<char> usual_inbox_;
  Buffer<char> large_inbox_;
  bool is_asked_to_stop_ = false;
  Traffic traffic_;
};

}  // namespace softmargin::cluster
