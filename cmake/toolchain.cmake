# One compiler and one set of flags, so that pip builds the code that the tests ran on. Assertions
# stay on. Clang finds a deprecated call inside Debian's own std::stable_sort.
find_program(CMAKE_CXX_COMPILER clang++-22 REQUIRED)
set(CMAKE_CXX_FLAGS "-O2 -gline-tables-only -Wno-deprecated-declarations" CACHE STRING "")
add_link_options(-fuse-ld=lld LINKER:--as-needed,--build-id,--gc-sections)
