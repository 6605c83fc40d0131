// These tests cover the assertions, the request table and the rules for a job's options.
#include <map>

#include "core/messages/screening.hpp"
#include "core/model/assert.hpp"
#include "core/model/option_rules.hpp"
#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

TEST(AssertionDeathTest, EndsTheProcessAndNamesItsPlace) {
  const std::map<int, int> squares{{2, 4}};
  ROTA_ASSERT(squares.size() == 1);
  EXPECT_EQ(existing(squares, 2), 4);
  const std::string place = "tests/unit/core/contracts_test.cpp:[0-9]+: this does not hold: ";
  EXPECT_DEATH(ROTA_ASSERT(squares.empty()), place + "squares.empty");
  EXPECT_DEATH(existing(squares, 3), place + "the key is present");
  EXPECT_DEATH(not_null(static_cast<int*>(nullptr)), place + "the pointer is not null");
}

std::string_view fault_in_request(Message request, Role to, Address from = {Role::client, 7}) {
  return fault_in({.from = from, .to = {to}, .message = std::move(request)});
}

TEST(RequestTable, LetsAClientSendARequestOnlyToItsAddressee) {
  EXPECT_THAT(fault_in_request(ListWorkers{}, Role::resource), IsEmpty());
  EXPECT_THAT(fault_in_request(ListWorkers{}, Role::queue), HasSubstr("no business"));
  EXPECT_THAT(fault_in_request(WorkerList{}, Role::resource), HasSubstr("no business"));
  EXPECT_THAT(fault_in_request(ListWorkers{}, Role::resource, {Role::worker, 7}),
              HasSubstr("no business"));
}

TEST(RequestTable, KeepsSomeRequestsForTheParentAlsoWhenTheyArePassedOn) {
  for (const auto addressee : {Role::queue, Role::resource}) {
    EXPECT_THAT(fault_in_request(SetSlices{}, addressee, parent_as_client), IsEmpty());
    EXPECT_THAT(fault_in_request(SetSlices{}, addressee), HasSubstr("no business"));
  }
}

TEST(RequestTable, AppliesARequestsOwnCheck) {
  EXPECT_THAT(fault_in_request(Purge{.keep = 0}, Role::queue), IsEmpty());
  EXPECT_THAT(fault_in_request(Purge{.keep = -1}, Role::queue), HasSubstr("out of range"));
}

TEST(OptionRules, OnlyATaskThatNeedsNoPreparationMayBeASuccessor) {
  const auto may = [](const JobOptions& job) { return may_be_successor(job, job.request); };
  EXPECT_TRUE(may({}));
  EXPECT_TRUE(may({.retries = 2, .max_running = 3, .fail_fast = true}));
  EXPECT_FALSE(may({.requeue = false}));
  EXPECT_FALSE(may({.takes_input = true}));
  EXPECT_FALSE(may({.staging = share(Staging{})}));
  EXPECT_TRUE(may({.slurm = share(SlurmJob{})}));
  EXPECT_FALSE(may({.ranks = 2}));
  EXPECT_FALSE(may({.request = {.nodes = 2}}));
  EXPECT_FALSE(may({.request = {.guess_mem = true}}));
}

TEST(OptionRules, AChildIsNotToldWhatItsParentApplies) {
  const JobOptions spread{.priority = 5,
                          .hold = true,
                          .retries = 1,
                          .max_running = 3,
                          .fail_fast = true,
                          .dependencies = {{.on = {JobId{1}}}},
                          .delay = Duration{9}};
  EXPECT_EQ(options_for_child(spread), JobOptions{.priority = 5});
  EXPECT_TRUE(options_for_child({.fail_fast = true}).fail_fast);
}

}  // namespace
}  // namespace rota::test
