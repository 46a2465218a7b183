#pragma once

#include <string>
#include <string_view>

#include <softmargin/model.hpp>

// Models to and from bytes. Failures are InvalidArgument, to which the caller adds the file's name.

namespace softmargin {

std::string encode_native(const ModelParts& parts);
ModelParts decode_native(std::string_view bytes);

}  // namespace softmargin
