#pragma once

#include <algorithm>
#include <utility>

#include "runtime/ffi/encoding.h"

namespace pronghorn::runtime {

// Named values that a caller gives to the foreign handlers of one run.
class CustomOptions {
 public:
  explicit CustomOptions(std::vector<Attribute> options)
      : options_(sorted(std::move(options))), encoded_(options_) {}

  const XLA_FFI_Attrs& get() const { return encoded_.get(); }

 private:
  static Attribute::Dictionary sorted(std::vector<Attribute> options) {
    std::ranges::sort(options, {}, &Attribute::name);
    return options;
  }

  Attribute::Dictionary options_;
  ffi::EncodedAttributes encoded_;
};

}  // namespace pronghorn::runtime
