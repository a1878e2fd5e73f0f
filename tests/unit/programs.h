#pragma once

#include <string>

namespace pronghorn {

// The bytecode of one of the programs in write_programs.py.
std::string test_program(const std::string& name);

}  // namespace pronghorn
