// Record k has the key (fits[k], parts[k]), and the next sizes[k] of `numbers`.

#include "io/checkpoint_format.hpp"

#include <softmargin/errors.hpp>

#include "io/tensor_file.hpp"

namespace softmargin {
namespace {

constexpr TensorFormat kCheckpointFormat{"softmargin-checkpoint", 1};

}  // namespace

std::string encode_checkpoint(const Json::Object& job, const learn::Journal::Records& records) {
  std::vector<std::int64_t> fits;
  std::vector<std::int64_t> parts;
  std::vector<std::int64_t> sizes;
  std::vector<double> numbers;
  for (const auto& [key, record] : records) {
    fits.push_back(key.fit);
    parts.push_back(key.part);
    sizes.push_back(std::ssize(record));
    numbers.insert(numbers.end(), record.begin(), record.end());
  }
  TensorWriter file;
  file.add("fits", fits);
  file.add("parts", parts);
  file.add("sizes", sizes);
  file.add("numbers", std::exchange(numbers, {}));
  return file.finish(kCheckpointFormat, job);
}

CheckpointContents decode_checkpoint(std::string_view bytes) {
  const TensorReader file(bytes, kCheckpointFormat);
  const std::vector<std::int64_t> fits = file.integers("fits");
  const std::vector<std::int64_t> parts = file.integers("parts");
  const std::vector<std::int64_t> sizes = file.integers("sizes");
  const std::vector<double> numbers = file.reals("numbers");

  CheckpointContents contents{.job = file.description().members()};
  auto next = numbers.begin();
  bool is_sound = !contents.job.empty() && parts.size() == fits.size() && sizes.size() == fits.size();
  for (std::size_t k = 0; is_sound && k < fits.size(); ++k) {
    is_sound = sizes[k] > 0 && sizes[k] <= numbers.end() - next &&
               contents.records.try_emplace({fits[k], parts[k]}, next, next + sizes[k]).second;
    next += is_sound ? sizes[k] : 0;
  }
  if (!is_sound || next != numbers.end()) {
    throw InvalidArgument("the file is corrupted: its records do not fit together");
  }
  return contents;
}

}  // namespace softmargin
