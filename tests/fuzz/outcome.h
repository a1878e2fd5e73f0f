#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/error.h"

namespace pronghorn {

// Gives libFuzzer's input to `read`, which may refuse it only with an Error that blames the input.
template <typename Read>
int accept_or_refuse(const uint8_t* data, size_t size, Read read) {
  try {
    read(std::string_view(reinterpret_cast<const char*>(data), size));
  } catch (const Error& error) {
    if (error.code() != Code::kInternal) return 0;
    std::fputs(error.what(), stderr);
    std::abort();
  }
  return 0;
}

}  // namespace pronghorn
