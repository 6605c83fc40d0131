#include "core/tree/child_requests.hpp"

#include "tests/unit/tree/tree_parts.hpp"

namespace rota::test {
namespace {

class ChildRequestsTest : public TreeParts {
 protected:
  static constexpr ChildId child{JobId{1}, 1};

  /// Adds a request, sends it and returns its number.
  std::uint64_t send(ToChild::Request request) {
    requests.add({.child = child, .request = std::move(request)});
    requests.send_due(now, out);
    return out.envelopes().back().request;
  }
};

TEST_F(ChildRequestsTest, AnUnansweredSubmissionIsSentAgainAsARepeat) {
  send(Submit{});
  EXPECT_FALSE(std::get<Submit>(sent<ToChild>().at(0).request).repeat);
  const auto due = requests.send_due(now, out);
  EXPECT_THAT(sent<ToChild>(), IsEmpty());
  requests.send_due(due, out);
  EXPECT_TRUE(std::get<Submit>(sent<ToChild>().at(0).request).repeat);
}

TEST_F(ChildRequestsTest, APassingFailureOrAnotherAttemptsAnswerLeavesTheRequestOpen) {
  const auto number = send(Control{});
  EXPECT_FALSE(requests.take_answered(number, {child, Failure{"the disk is full"}}));
  EXPECT_FALSE(requests.take_answered(number, {{child.job, 2}, Done{}}));
  EXPECT_TRUE(requests.take_answered(number, {child, Failure{"there is no job 1", true}}));
  EXPECT_EQ(requests.send_due(now, out), never);
}

}  // namespace
}  // namespace rota::test
