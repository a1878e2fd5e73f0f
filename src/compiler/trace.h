#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace pronghorn {

// The switches for looking into the compiler. PRONGHORN_DUMP=1 prints each stage's result and time
// to stderr, and PRONGHORN_DUMP=times only the times. PRONGHORN_DISABLE lists optimisations to
// leave out.
class Trace {
 public:
  Trace();

  bool is_enabled(std::string_view optimisation) const;

  // Runs `stage`, and prints its result with `describe` if that was asked for.
  template <typename Stage, typename Describe>
  auto run(std::string_view name, const Stage& stage, const Describe& describe) const {
    const auto start = std::chrono::steady_clock::now();
    auto result = stage();
    const auto elapsed = std::chrono::steady_clock::now() - start;
    if (!dump_.empty()) report(name, elapsed, dump_ == "times" ? "" : describe(result) + "\n");
    return result;
  }

 private:
  static void report(std::string_view name, std::chrono::duration<double, std::milli> elapsed,
                     const std::string& text);

  std::string dump_;
  std::string disabled_;
};

}  // namespace pronghorn
