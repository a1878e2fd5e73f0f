#include "programs.h"

#include <fstream>
#include <sstream>

namespace pronghorn {

std::string test_program(const std::string& name) {
  std::ostringstream bytes;
  bytes << std::ifstream(PRONGHORN_TEST_PROGRAMS "/" + name).rdbuf();
  return bytes.str();
}

}  // namespace pronghorn
