#include "plugin/argument_checks.h"

#include <algorithm>
#include <functional>

namespace pronghorn::plugin {

void check_count(const CompiledProgram& program, size_t count) {
  require(count == program.parameters.size(), "{} takes {} arguments, but was given {}",
          program.signature().name, program.parameters.size(), count);
}

bool is_reshaped(const ArrayFormat& given, const ArrayFormat& wanted) {
  const auto is_plain = [](const ArrayFormat& format) {
    return format.dynamic_axes.empty() &&
           std::ranges::is_sorted(format.minor_to_major, std::greater());
  };
  const auto squeezed = [](Dims shape) {
    shape.erase(std::ranges::remove(shape, 1).begin(), shape.end());
    return shape;
  };
  return given.type.dtype == wanted.type.dtype && is_plain(given) && is_plain(wanted) &&
         squeezed(given.type.shape) == squeezed(wanted.type.shape);
}

void check_type(const Signature& signature, size_t i, const Buffer* argument) {
  require(argument != nullptr, "argument {} of {} is null", i, signature.name);
  const ArrayFormat& wanted = signature.parameters[i];
  const DType dtype = argument->format().type.dtype;
  const Dims& extents = argument->extents();
  bool fits = dtype == wanted.type.dtype && extents.size() == wanted.type.shape.size();
  for (int64_t axis = 0; fits && axis < std::ssize(extents); ++axis) {
    const int64_t bound = wanted.type.shape[axis];
    fits = extents[axis] == bound || (extents[axis] < bound && contains(wanted.dynamic_axes, axis));
  }
  if (fits || is_reshaped(argument->format(), wanted)) return;
  fail(Code::kInvalidArgument, "argument {} of {} must be {}{}, but is {}", i, signature.name,
       wanted.dynamic_axes.empty() ? "" : "at most ", to_string(wanted.type),
       to_string(ArrayType{dtype, extents}));
}

void check_device(const Signature& signature, size_t i, const Buffer& argument,
                  const Device& device) {
  const DeviceDescription& actual = *argument.memory().device()->description;
  require(actual.id == device.description->id, "argument {} of {} is on {}, but it runs on {}", i,
          signature.name, actual.name, device.description->name);
}

void check_passed_once(const Signature& signature, std::span<Buffer* const> arguments, size_t i) {
  for (size_t other = 0; other < arguments.size(); ++other) {
    require(other == i || arguments[other] != arguments[i],
            "argument {} of {} is marked for donation, but the same buffer is also argument {}", i,
            signature.name, other);
  }
}

bool is_donated(const CompiledProgram& program, size_t i, std::span<const int64_t> undonatable) {
  return program.signature().parameters[i].donated &&
         !contains(undonatable, static_cast<int64_t>(i));
}

void check_arguments(const CompiledProgram& program, std::span<Buffer* const> arguments,
                     std::span<const int64_t> undonatable) {
  check_count(program, arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Buffer* argument = arguments[i];
    const bool has_unknown_extents =
        argument != nullptr && argument->is_pending() && !argument->format().dynamic_axes.empty();
    if (!has_unknown_extents) check_type(program.signature(), i, argument);
    if (is_donated(program, i, undonatable)) check_passed_once(program.signature(), arguments, i);
  }
}

}  // namespace pronghorn::plugin
