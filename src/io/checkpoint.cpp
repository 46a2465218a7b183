#include <fmt/format.h>

#include <softmargin/checkpoint.hpp>
#include <softmargin/errors.hpp>

#include "data/fingerprint.hpp"
#include "io/checkpoint_format.hpp"
#include "io/describe.hpp"
#include "io/input_file.hpp"
#include "io/output_file.hpp"
#include "io/tensor_file.hpp"

namespace softmargin {
namespace {

namespace fs = std::filesystem;

constexpr const char* kData = "data";

Json::Object identify(const learn::Job& job) {
  Json::Object identity{
      {"job", job.kind},
      {kData, fmt::format("{:016x}", job.fingerprint ? *job.fingerprint : fingerprint(job.data))},
      {"features", job.data.features().columns()}};
  append(identity, describe(job.options));
  identity.insert(identity.end(), job.settings.begin(), job.settings.end());
  return identity;
}

std::string text_of(const Json* value) {
  return value != nullptr ? value->dump() : "unset";
}

class CheckpointFile final : public learn::Journal {
 public:
  CheckpointFile(fs::path path, double interval_seconds) : Journal(interval_seconds), path_(std::move(path)) {
    std::error_code error;
    const bool exists = fs::exists(path_, error);
    if (OutputFile::is_standard_output(path_) || (exists && !fs::is_regular_file(path_, error))) {
      fail("a checkpoint must be a regular file of its own");
    }
    OutputFile::check(path_);
    // No save leaves an empty file, but mktemp does.
    if (exists && !fs::is_empty(path_, error)) {
      read();
    }
  }

  bool has_job() const { return !job_.empty(); }

  void remove() {
    std::error_code error;
    if (fs::remove(fs::weakly_canonical(path_, error), error); error) {
      fail("cannot remove it: " + error.message());
    }
    job_.clear();
    replace_records({});
  }

  [[noreturn]] void refuse(std::string_view fault) const override {
    fail(fmt::format("the checkpoint is corrupted: {}", fault));
  }

 private:
  [[noreturn]] void fail(std::string_view message) const {
    throw FileError(fmt::format("{}: {}", path_.string(), message));
  }

  void read() {
    constexpr std::size_t kOpeningBytes = 16;
    InputFile file(path_);
    std::string bytes(kOpeningBytes, '\0');
    bytes.resize(file.read(bytes.data(), bytes.size()));
    if (!TensorReader::recognises(bytes)) {
      fail("this is no checkpoint, or it is corrupted; it is left as it was");
    }
    const std::size_t held = bytes.size();
    bytes.resize(std::max<std::size_t>(held, fs::file_size(path_)));
    bytes.resize(held + file.read(bytes.data() + held, bytes.size() - held));
    try {
      CheckpointContents contents = decode_checkpoint(bytes);
      job_ = std::move(contents.job);
      replace_records(std::move(contents.records));
    } catch (const InvalidArgument& error) {
      fail(error.what());
    }
  }

  void claim(const learn::Job& job) override {
    Json::Object identity = identify(job);
    if (has_job()) {
      const Json saved(job_);
      const Json given(identity);
      for (const Json* side : {&given, &saved}) {
        for (const auto& member : side->members()) {
          require_same(member.first, text_of(saved.find(member.first)), text_of(given.find(member.first)));
        }
      }
    }
    job_ = std::move(identity);
  }

  void require_same(const std::string& name, const std::string& saved, const std::string& given) const {
    if (saved != given) {
      fail(fmt::format("this checkpoint is from {}; name another file, or delete it to start afresh",
                       name == kData
                           ? "other data"
                           : fmt::format("other options: {} was {} and is now {}", name, saved, given)));
    }
  }

  void write(const Records& records) const override { write_file(path_, encode_checkpoint(job_, records)); }

  fs::path path_;
  Json::Object job_;
};

}  // namespace

Checkpoint::Checkpoint(const fs::path& path, double interval_seconds) {
  if (!(interval_seconds >= 0)) {
    throw InvalidArgument(fmt::format("a checkpoint's interval must be 0 or more, got {}", interval_seconds));
  }
  journal_ = std::make_unique<CheckpointFile>(path, interval_seconds);
}

Checkpoint::~Checkpoint() = default;

bool Checkpoint::has_job() const {
  return dynamic_cast<const CheckpointFile&>(*journal_).has_job();
}

void Checkpoint::remove() {
  dynamic_cast<CheckpointFile&>(*journal_).remove();
}

}  // namespace softmargin
