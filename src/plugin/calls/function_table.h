#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "base/boundary.h"
#include "base/shape.h"
#include "plugin/abi/arguments.h"
#include "plugin/abi/tables.h"
#include "plugin/error_handle.h"

namespace pronghorn::plugin {

// Whatever the caller passed a pointer to, which must not be null.
template <typename T>
T& given(T* pointer, std::string_view what) {
  require(pointer != nullptr, "the {} is null", what);
  return *pointer;
}

// The number of bytes of `Struct` that the caller has. Throws if they are too few.
template <typename Struct>
size_t checked_size(const Struct& caller, std::string_view what) {
  size_t least = sizeof(Struct);
  if constexpr (requires { Struct::kNewerWords; }) least -= 8 * Struct::kNewerWords;
  // A stated size stops at the last field, short of any padding.
  const size_t size = round_up(std::min(caller.header.struct_size, sizeof(Struct)), 8);
  require(size >= least, "PJRT_{} needs a struct of {} bytes, but struct_size is {}", what, least,
          caller.header.struct_size);
  return size;
}

// A copy of the caller's struct, with zeros for the fields that it is too old to have.
template <typename Struct>
Struct upgraded(const Struct& caller, std::string_view what) {
  Struct copy{};
  std::memcpy(static_cast<void*>(&copy), &caller, checked_size(caller, what));
  return copy;
}

// Turns C++ lambdas into PJRT's functions, which check their arguments and never throw. A lambda is
// one of:
//   void (abi::Something&)   given the function's own struct of arguments;
//   Result (Object&)         for the many that take one object and give one result, or none;
//   Result (Object*)         likewise, where the object may be null;
//   Result ()                for those that take nothing.
class FunctionTable {
 public:
  // Every function starts out as one that returns UNIMPLEMENTED.
  FunctionTable();

  template <abi::Slot kSlot, typename Lambda>
  void define(Lambda /*lambda*/) {
    functions_[static_cast<size_t>(kSlot)] = [](void* args) noexcept -> abi::ErrorHandle* {
      constexpr std::string_view kName = abi::kSlotNames[static_cast<size_t>(kSlot)];
      try {
        require(args != nullptr, "PJRT_{} was called without arguments", kName);
        dispatch(&Lambda::operator(), args, kName);
        return nullptr;
      } catch (...) {
        return to_handle(current_error());
      }
    };
  }

  // For a function that is given its struct of arguments.
  template <abi::Slot kSlot, auto kFunction>
  void define() {
    define<kSlot>(as_lambda<kFunction>(kFunction));
  }

  template <typename Table>
  void copy_to(Table& table) const {
    std::copy_n(&functions_[static_cast<size_t>(Table::kFirst)], table.functions.size(),
                table.functions.begin());
  }

 private:
  template <auto kFunction, typename Args>
  static auto as_lambda(void (* /*signature*/)(Args&)) {
    return [](Args& args) { kFunction(args); };
  }

  template <typename Args, typename Body>
  static void with_args(void* address, std::string_view name, Body body) {
    Args& args = *static_cast<Args*>(address);
    if (const size_t size = checked_size(args, name); size < sizeof(Args)) {
      Args copy = upgraded(args, name);
      body(copy);
      std::memcpy(address, &copy, size);
    } else {
      body(args);
    }
  }

  template <typename Lambda, typename Result, typename... Object>
  static void call_and_store(auto& args, Object&&... object) {
    if constexpr (std::is_void_v<Result>) {
      Lambda()(object...);
    } else {
      args.result = Lambda()(object...);
    }
  }

  template <typename Lambda, typename Result>
  static void dispatch(Result (Lambda::* /*signature*/)() const, void* address,
                       std::string_view name) {
    with_args<abi::Args<void, Result>>(address, name,
                                       [](auto& args) { call_and_store<Lambda, Result>(args); });
  }

  template <typename Lambda, typename Result, typename Object>
  static void dispatch(Result (Lambda::* /*signature*/)(Object*) const, void* address,
                       std::string_view name) {
    with_args<abi::Args<Object, Result>>(
        address, name, [](auto& args) { call_and_store<Lambda, Result>(args, args.object); });
  }

  template <typename Lambda, typename Result, typename Object>
  static void dispatch(Result (Lambda::* /*signature*/)(Object&) const, void* address,
                       std::string_view name) {
    if constexpr (requires(Object& args) { args.header.struct_size; }) {
      with_args<std::remove_const_t<Object>>(address, name, Lambda());
    } else {
      with_args<abi::Args<Object, Result>>(address, name, [&](auto& args) {
        require(args.object != nullptr, "PJRT_{} was given a null object", name);
        call_and_store<Lambda, Result>(args, *args.object);
      });
    }
  }

  std::array<abi::Function, abi::kSlotNames.size()> functions_;
};

void define_error_and_event_calls(FunctionTable& table);
void define_client_calls(FunctionTable& table);
void define_buffer_calls(FunctionTable& table);
void define_executable_calls(FunctionTable& table);
void define_host_calls(FunctionTable& table);
void define_extension_calls(FunctionTable& table);

}  // namespace pronghorn::plugin
