#include "stablehlo/reader.h"

#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "programs.h"
#include "transform/decompose.h"

namespace pronghorn::stablehlo {
namespace {

using namespace graph;

// The nodes of one op in a function and in its regions.
template <typename T>
std::vector<Node> find_all(const Function& function) {
  std::vector<Node> found;
  for (const Node& node : function.nodes) {
    if (node.is<T>()) found.push_back(node);
    for (const Region& inner : regions(node.op)) {
      for (const Node& deeper : find_all<T>(*inner)) found.push_back(deeper);
    }
  }
  return found;
}

template <typename T>
std::vector<Node> find_all(const std::string& name) {
  return find_all<T>(*read_module(test_program(name)).main);
}

TEST(Reader, ReadsTheSignature) {
  const Signature signature = read_module(test_program("donation")).signature;
  ASSERT_EQ(signature.parameters.size(), 1);
  ASSERT_EQ(signature.results.size(), 2);
  EXPECT_EQ(signature.parameters[0].type, (ArrayType{DType::kF32, {4, 6}}));
  EXPECT_EQ(signature.parameters[0].minor_to_major, (Dims{1, 0}));
  EXPECT_TRUE(signature.parameters[0].donated);
  EXPECT_EQ(signature.results[0].aliased_parameter, std::nullopt);
  EXPECT_EQ(signature.results[1].aliased_parameter, 0);
}

TEST(Reader, LocatesNodesInTheUsersFile) {
  const Module module = read_module(test_program("upsample"));
  const Node dot = find_all<Dot>(*module.main).at(0);
  EXPECT_NE(module.locations.at(dot.location).line.find("write_programs.py:"), std::string::npos);
}

TEST(Reader, KeepsTheScopeOfANamedOperation) {
  const auto location_of = [](const std::string& name) {
    const Module module = read_module(R"(func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %y = stablehlo.sine %x : tensor<f32> loc(")" +
                                      name + R"("("f"("a/b.py":3:1)))
      return %y : tensor<f32>
    })");
    return module.locations.at(find_all<Elementwise>(*module.main).at(0).location);
  };
  EXPECT_EQ(location_of("jit(f)/layer/sin").line, "a/b.py:3");
  EXPECT_EQ(location_of("jit(f)/layer/sin").scope, "jit(f)/layer");
  EXPECT_EQ(location_of("sin").scope, "");
  EXPECT_EQ(location_of(std::string(5000, 'x') + "/layer/sin").scope, "/layer");
}

TEST(Reader, RecognisesCumulativeSums) {
  const std::vector<Node> sums = find_all<Cumulative>("cumsum");
  ASSERT_EQ(sums.size(), 1);
  EXPECT_EQ(sums[0].as<Cumulative>(), (Cumulative{Primitive::kAdd, 1, true}));
}

TEST(Reader, LetsArgmaxBeReordered) {
  EXPECT_TRUE(find_all<Reduce>("argmax").at(0).as<Reduce>().reorderable);
}

TEST(Reader, SortsRawFloatsAndImpliesPositions) {
  const Node sort = find_all<Library>("argsort").at(0);
  EXPECT_EQ(sort.operands.size(), 1);
  EXPECT_EQ(std::get<runtime::SortSpec>(*sort.as<Library>().spec).outputs,
            (Dims{0, runtime::SortSpec::kPositions}));
}

TEST(Reader, NeedsNoScatterForWindowsThatDoNotOverlap) {
  EXPECT_EQ(find_all<Reduce>("pool_grad").size(), 1);
  EXPECT_TRUE(find_all<Scatter>("pool_grad").empty());
}

TEST(Reader, PutsNoZerosBetweenTheElementsOfADilatedInput) {
  EXPECT_EQ(find_all<Dot>("upsample").size(), 4);
  for (const Node& pad : find_all<Pad>("upsample")) {
    EXPECT_EQ(std::ranges::max(pad.as<Pad>().interior), 0);
  }
}

TEST(Reader, RefusesEveryTruncation) {
  const std::string bytes = test_program("medley");
  ASSERT_NO_THROW(read_module(bytes));
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(read_module(bytes.substr(0, size)), Error) << size;
  }
}

// A changed byte may leave a valid program. Otherwise it is the program's fault, never ours.
TEST(Reader, BlamesCorruptionOnTheInput) {
  const std::string original = test_program("medley");
  constexpr size_t kStride = 5;
  std::mt19937 random(1);
  size_t refused = 0;
  for (size_t position = 0; position < original.size(); position += kStride) {
    std::string bytes = original;
    bytes[position] = static_cast<char>(bytes[position] ^ (1 + random() % 255));
    try {
      transform::decompose(read_module(bytes).main);
    } catch (const Error& error) {
      EXPECT_NE(error.code(), Code::kInternal) << position << ": " << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, original.size() / kStride / 4);
}

}  // namespace
}  // namespace pronghorn::stablehlo
