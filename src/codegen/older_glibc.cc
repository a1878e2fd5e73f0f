// Debian's LLVM names its temporary files with arc4random, which nothing else here needs glibc 2.36
// for. With one of our own, the wheel loads on 2.35 too, as Ubuntu 22.04 has.

#include <cstdint>
#include <random>

extern "C" uint32_t __wrap_arc4random() { return std::random_device()(); }
