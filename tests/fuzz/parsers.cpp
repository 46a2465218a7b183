// libFuzzer's entry point for every parser. SOFTMARGIN_FUZZ names the target, and `run` makes its seeds.
// A target may throw softmargin::Error. Any other exception, a sanitizer's report or a failed check is a
// fault.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>

#include <softmargin/errors.hpp>
#include <softmargin/files.hpp>

#include "data/fingerprint.hpp"
#include "io/checkpoint_format.hpp"
#include "io/libsvm_model.hpp"
#include "io/native_model.hpp"
#include "io/tensor_file.hpp"

namespace softmargin {
namespace {

constexpr std::size_t kMemoryBytes = std::size_t{16} << 20U;

void check(bool holds) {
  if (!holds) {
    std::abort();
  }
}

// A file in memory that holds the bytes until the next call.
std::string as_file(const std::string& bytes) {
  static const int descriptor = memfd_create("input", 0);
  check(ftruncate(descriptor, 0) == 0 &&
        pwrite(descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return "/proc/self/fd/" + std::to_string(descriptor);
}

template <class Step>
void may_refuse(const Step& step) {
  try {
    step();
  } catch (const Error&) {
    return;
  }
}

void read_for_models(const std::string& file) {
  for (const Schema& schema : {Schema{}, Schema{1, {"a", "b"}, "label", "w", "ifflw", 2}}) {
    may_refuse(
        [&] { read_batches(file, {.schema = schema, .memory_bytes = kMemoryBytes}, [](const Dataset&) {}); });
  }
}

// LIBSVM text and tables. The length picks the options, so that every input is also a plain file.
void fuzz_text(const std::string& bytes) {
  const std::array<ReadOptions, 4> choices{{{},
                                            {.label = "1", .weight = "-1", .ignore = {"2"}},
                                            {.header = false, .delimiter = ';', .decimal = ','},
                                            {.encoding = "latin1"}}};
  ReadOptions options = choices.at(bytes.size() % 2 == 0 ? 0 : bytes.size() / 2 % choices.size());
  options.memory_bytes = kMemoryBytes;
  const std::string file = as_file(bytes);
  read_for_models(file);
  fingerprint(read_dataset(file, options));
}

void fuzz_npy(const std::string& bytes) {
  const std::string file = as_file(bytes);
  read_for_models(file);
  fingerprint(read_dataset(file, {.labels_file = file, .memory_bytes = kMemoryBytes}));
}

// A model that is accepted can be saved.
void fuzz_model(const std::string& bytes) {
  const Model model = read_model(as_file(bytes));
  encode_native(model.parts());
  encode_libsvm(in_sorted_order(model));
}

// The checksum is mended first, or it would stop every change at the door.
void fuzz_native_model(const std::string& bytes) {
  std::string sealed = bytes;
  may_refuse([&] { TensorWriter::seal(sealed); });
  fuzz_model(sealed);
}

// A checkpoint that is accepted can be saved, and reads back the same.
void fuzz_checkpoint(const std::string& bytes) {
  std::string sealed = bytes;
  may_refuse([&] { TensorWriter::seal(sealed); });
  const CheckpointContents contents = decode_checkpoint(sealed);
  if (decode_checkpoint(encode_checkpoint(contents.job, contents.records)).records.size() !=
      contents.records.size()) {
    std::abort();
  }
}

using Target = void (*)(const std::string&);

Target chosen_target() {
  const std::map<std::string, Target> targets{{"text", fuzz_text},
                                              {"npy", fuzz_npy},
                                              {"checkpoint", fuzz_checkpoint},
                                              {"native-model", fuzz_native_model},
                                              {"libsvm-model", fuzz_model}};
  const char* name = std::getenv("SOFTMARGIN_FUZZ");
  return targets.at(name != nullptr ? name : "text");
}

}  // namespace
}  // namespace softmargin

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const softmargin::Target target = softmargin::chosen_target();
  softmargin::may_refuse([&] { target({data, data + size}); });
  return 0;
}
