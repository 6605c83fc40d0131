#include "core/tree/resizer.hpp"

#include "tests/unit/tree/tree_parts.hpp"

namespace rota::test {
namespace {

class ResizerTest : public TreeParts {
 protected:
  ResizerTest() {
    commit();
    resizer.advance(child, now, out);
    asked<SetSlices>();
    resizer.on_slices_answered(child.id.job, {}, now);
  }

  void resize_to(std::int64_t cpus_milli) {
    resizer.on_resize(client, {.child = child.id.job, .each = {cpus_milli}}, now, out);
  }

  tree::Resizer resizer{table, commits, workers,  attempts, withdrawals, numbers,
                        phase, parent,  requests, children, portions};
  const tree::Child& child = start_child(2_cpus);
};

TEST_F(ResizerTest, AChildHearsOfGrowthOnlyOnceItIsGrantedAndDurable) {
  resize_to(4_cpus);
  const auto request = sent<ResizeAllocation>().at(0);
  resizer.on_allocation_resized({.number = request.number,
                                 .attempt = {.id = request.attempt,
                                             .request = {.each = request.each},
                                             .parts = {{.worker = WorkerId{1}}}}},
                                out);
  resizer.advance(child, now, out);
  EXPECT_THAT(asked<SetSlices>(), IsEmpty());
  commit();
  resizer.advance(child, now, out);
  EXPECT_EQ(asked<SetSlices>().at(0).slices.begin()->second.capacity.cpus_milli, 4_cpus);
}

TEST_F(ResizerTest, TheParentGivesUpResourcesOnlyOnceTheChildHasDrained) {
  resize_to(1_cpus);
  commit();
  resizer.advance(child, now, out);
  resizer.on_slices_answered(child.id.job, {.tasks = 1}, now);
  resizer.advance(child, now, out);
  EXPECT_EQ(resizer.progress_of(child.id.job), ResizeState::draining);
  EXPECT_THAT(sent<ResizeAllocation>(), IsEmpty());
  resizer.on_slices_answered(child.id.job, {}, now);
  resizer.advance(child, now, out);
  EXPECT_EQ(sent<ResizeAllocation>().at(0).each.cpus_milli, 1_cpus);
}

TEST_F(ResizerTest, ARefusedGrowthChangesNothing) {
  resize_to(16_cpus);
  const auto request = sent<ResizeAllocation>().at(0);
  resizer.on_allocation_resized(
      {.number = request.number, .attempt = {.id = request.attempt}, .problem = "no room"}, out);
  EXPECT_THAT(sent<Failure>().at(0).message, StartsWith("/c1 keeps its size"));
  EXPECT_EQ(children.usable_by(child).each.cpus_milli, 2_cpus);
}

}  // namespace
}  // namespace rota::test
