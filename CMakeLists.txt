cmake_minimum_required(VERSION 3.25)

include(cmake/prerequisites.cmake)
include(cmake/toolchain.cmake)

file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(pronghorn VERSION ${version} LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(PRONGHORN_TESTS "Build the C++ unit tests" OFF)

# No contraction: constant folding must round as the generated code does.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare
                    -ffp-contract=off -ffunction-sections -fdata-sections)

find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
find_library(BOOST_CONTEXT boost_context REQUIRED)
find_library(GLOO gloo REQUIRED)
find_library(SLEEF sleef REQUIRED)

# Each folder of src/ is one static library, linked to the layers that it may include.
function(pronghorn_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.cc")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY PRONGHORN_LAYERS ${name})
endfunction()

include(cmake/llvm.cmake)
include(cmake/simd.cmake)
include(cmake/xla_ffi.cmake)

pronghorn_layer(base absl::hash absl::inlined_vector fmt::fmt)
pronghorn_layer(graph base)
pronghorn_layer(maths graph ${SLEEF})
pronghorn_layer(stablehlo maths nlohmann_json::nlohmann_json)
pronghorn_layer(runtime base xla_ffi hwy::hwy_contrib Threads::Threads ${BOOST_CONTEXT} ${GLOO})
pronghorn_simd(runtime)
pronghorn_layer(standalone maths runtime)
pronghorn_layer(profile runtime nlohmann_json::nlohmann_json)
pronghorn_layer(transform graph runtime)
pronghorn_layer(loops graph maths)
pronghorn_layer(schedule loops transform runtime)
pronghorn_layer(sharding stablehlo transform)
pronghorn_layer(codegen loops standalone llvm)
pronghorn_layer(compiler stablehlo transform schedule sharding codegen)
pronghorn_layer(plugin compiler profile PkgConfig::xxhash)
target_compile_definitions(plugin PRIVATE PRONGHORN_VERSION="${PROJECT_VERSION}")

include(cmake/sanitize.cmake)
include(cmake/package.cmake)
if(PRONGHORN_TESTS)
  add_subdirectory(tests)
endif()
