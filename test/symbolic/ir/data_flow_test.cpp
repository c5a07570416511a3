#include "symbolic/ir/data_flow.h"

#include <gmock/gmock.h>

namespace jit2onnx::test {
namespace {

using testing::UnorderedElementsAre;

TEST(DataFlow, AShapeCarriesContentOnlyWhereContentDecidesIt) {
  DataFlow flow;
  flow.addNode("Shape", {0}, {1});
  flow.addNode("NonZero", {0}, {2});
  flow.addNode("Shape", {2}, {3});
  EXPECT_THAT(flow.reachedFrom({0}, /*throughShapes=*/true), UnorderedElementsAre(0, 2, 3));
  EXPECT_THAT(flow.reachedFrom({0}, /*throughShapes=*/false), UnorderedElementsAre(0, 2));
  flow.fixShape(2);
  EXPECT_THAT(flow.reachedFrom({0}, /*throughShapes=*/true), UnorderedElementsAre(0, 2));
}

TEST(DataFlow, FollowsEachValueOfALoopOnItsOwn) {
  DataFlow flow;
  // The loop takes 0 and 1 and gives 2 and 3. Its body takes them as 6 and 7.
  flow.addNode("Neg", {6}, {8});
  flow.addBlock({DataFlow::kAbsent, 9, 0, 1}, {2, 3}, {4, 5, 6, 7}, {5, 8, 7});
  EXPECT_THAT(flow.reachedFrom({0}, false), UnorderedElementsAre(0, 6, 8, 2));
  EXPECT_THAT(flow.reachedFrom({9}, false), UnorderedElementsAre(9, 5, 2, 3));
}

}  // namespace
}  // namespace jit2onnx::test
