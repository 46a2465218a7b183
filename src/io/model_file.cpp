#include <fmt/format.h>

#include <softmargin/errors.hpp>
#include <softmargin/files.hpp>

#include "io/input_file.hpp"
#include "io/libsvm_model.hpp"
#include "io/names.hpp"
#include "io/native_model.hpp"
#include "io/output_file.hpp"
#include "io/tensor_file.hpp"

namespace softmargin {
namespace {

// Returns whether the file may hold more.
bool read_more(InputFile& file, std::string& bytes) {
  constexpr std::size_t kStepBytes = std::size_t{64} << 10U;
  const std::size_t held = bytes.size();
  bytes.resize(held + kStepBytes);
  bytes.resize(held + file.read(bytes.data() + held, kStepBytes));
  return bytes.size() == held + kStepBytes;
}

ListedModel read_either(InputFile& file) {
  std::string bytes;
  bool more = read_more(file, bytes);
  try {
    const bool native = TensorReader::recognises(bytes);
    if (!native && !without_byte_order_mark(bytes).starts_with("svm_type")) {
      throw InvalidArgument(
          bytes.empty()
              ? "the model file is empty"
              : "this is neither a softmargin model nor a LIBSVM model, or it is corrupted; it starts with " +
                    excerpt(bytes.substr(0, bytes.find('\n'))));
    }
    for (const std::size_t room = more ? room_for() : 0; more;) {
      file.check_room(3 * static_cast<double>(bytes.size()), room);  // the bytes, their growth and the model
      more = read_more(file, bytes);
    }
    if (!native) {
      return decode_libsvm(without_byte_order_mark(bytes), file.name());
    }
    ModelParts parts = decode_native(bytes);
    parts.schema.width = parts.features;
    return in_sorted_order(Model(std::move(parts)));
  } catch (const InvalidArgument& error) {
    throw FileError(fmt::format("{}: {}", file.name(), error.what()));
  }
}

}  // namespace

Model read_model(const std::filesystem::path& path) {
  InputFile file(path);
  const auto [model, order] = read_either(file);
  if (order.size() == 1) {
    throw FileError(fmt::format("{}: the model has only one class, {}, so only svm-predict takes it",
                                file.name(), model.parts().classes.text(order[0])));
  }
  return model;
}

ListedModel read_listed_model(const std::filesystem::path& path) {
  InputFile file(path);
  return read_either(file);
}

void write_model(const Model& model, const std::filesystem::path& path, ModelFormat format) {
  const ModelParts& parts = model.parts();
  if (format == ModelFormat::libsvm && parts.scaling.method != ScaleMethod::none) {
    throw InvalidArgument(
        fmt::format("LIBSVM's format has no place for this model's {} scaling; write that to a file for "
                    "svm-scale -r, with "
                    "convert --range-file FILE or write_scaled_libsvm_model",
                    name_of(parts.scaling.method)));
  }
  write_file(path,
             format == ModelFormat::native ? encode_native(parts) : encode_libsvm(in_sorted_order(model)));
}

void write_scaled_libsvm_model(const Model& model, const std::filesystem::path& path,
                               const std::filesystem::path& range_path) {
  const std::string range = encode_libsvm_range(model.parts());
  OutputFile file(path);
  file.write(encode_libsvm(in_sorted_order(model)));
  write_file(range_path, range);
  file.commit();
}

}  // namespace softmargin
