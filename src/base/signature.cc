#include "base/signature.h"

namespace pronghorn {

void assign_donations(Signature& signature) {
  const auto fits = [&](int64_t parameter, const Signature::Result& result) {
    const ArrayType& donor = signature.parameters[parameter].type;
    return result.type.bytes() == donor.bytes() &&
           byte_width(result.type.dtype) <= byte_width(donor.dtype);  // for its alignment
  };
  std::vector<bool> is_taken(signature.parameters.size());
  for (Signature::Result& result : signature.results) {
    std::optional<int64_t>& parameter = result.aliased_parameter;
    if (parameter && !fits(*parameter, result)) parameter.reset();
    if (parameter) is_taken[*parameter] = true;
  }
  for (int64_t i = 0; i < std::ssize(is_taken); ++i) {
    if (is_taken[i] || !signature.parameters[i].donated) continue;
    for (Signature::Result& result : signature.results) {
      if (result.aliased_parameter || !fits(i, result)) continue;
      result.aliased_parameter = i;
      break;
    }
  }
}

}  // namespace pronghorn
