// These tests show that the check of a disk's log finds each rule that it is meant to enforce.
#include "tests/faults/disk_log.hpp"

#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

class DiskRules : public testing::Test {
 protected:
  using Kind = faults::DiskEvent::Kind;

  void add(faults::DiskEvent event) { log_.events.push_back(std::move(event)); }
  void fetch(std::uint64_t sandbox, const std::string& file, std::int64_t bytes) {
    add({.kind = Kind::reserved, .sandbox = sandbox, .files = {file}, .bytes = bytes});
    add({.kind = Kind::stored, .file = file, .bytes = bytes});
  }
  void leave_in_cache(const std::string& file, std::int64_t bytes) {
    fetch(0, file, bytes);
    add({.kind = Kind::removed, .sandbox = 0});
  }
  void evict(const std::string& file) { add({.kind = Kind::evicted, .file = file}); }
  std::set<std::string> broken() const { return faults::broken_disk_rules(log_); }

 private:
  faults::DiskLog log_{.declared_bytes = 80, .real_bytes = 8000};
};

TEST_F(DiskRules, AllowOnlyTheOldestFileToBeEvicted) {
  leave_in_cache("a", 30);
  leave_in_cache("b", 30);
  evict("a");
  add({.kind = Kind::settled, .files = {"b"}, .bytes = 30});
  EXPECT_THAT(broken(), IsEmpty());
  leave_in_cache("c", 30);
  evict("c");
  EXPECT_THAT(broken(), ElementsAre(HasSubstr("used longer ago")));
}

TEST_F(DiskRules, FindACacheOverItsBudget) {
  leave_in_cache("a", 41);
  add({.kind = Kind::settled, .bytes = 41});
  EXPECT_THAT(broken(), ElementsAre(HasSubstr("over its budget")));
}

TEST_F(DiskRules, FindACacheThatCrowdsTheSandboxes) {
  fetch(1, "a", 36);
  add({.kind = Kind::copied, .sandbox = 1});
  add({.kind = Kind::settled, .bytes = 36});
  EXPECT_THAT(broken(), ElementsAre(HasSubstr("crowds")));
}

TEST_F(DiskRules, FindTheEvictionOfAFileThatIsYetToBeCopied) {
  fetch(1, "a", 36);
  evict("a");
  EXPECT_THAT(broken(), ElementsAre(HasSubstr("before a task had copied it")));
}

TEST_F(DiskRules, FindNeedlessEvictions) {
  leave_in_cache("a", 10);
  fetch(1, "b", 10);
  add({.kind = Kind::copied, .sandbox = 1});
  evict("a");
  evict("b");
  EXPECT_THAT(broken(), ElementsAre(HasSubstr("within its budget"), HasSubstr("running task's")));
}

TEST_F(DiskRules, FindWrongNews) {
  add({.kind = Kind::settled, .files = {"a"}, .bytes = 1});
  EXPECT_THAT(broken(), ElementsAre(HasSubstr("has gone"), HasSubstr("wrong size")));
}

TEST_F(DiskRules, FindWrongDecisionsOnSandboxes) {
  add({.kind = Kind::handed_back, .sandbox = 1});
  fetch(2, "a", 36);
  fetch(3, "a", 36);
  EXPECT_THAT(broken(), UnorderedElementsAre(HasSubstr("handed back"), HasSubstr("fetched twice"),
                                             HasSubstr("does not have")));
}

}  // namespace
}  // namespace rota::test
