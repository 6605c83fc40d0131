// An instance's folder or socket is deleted while processes still use it.
#include <csignal>

#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class Deletion : public Program {
 protected:
  /// Freezes the process while `change` runs, so that it never sees the steps in between.
  static void behind_the_back_of(pid_t process, const std::function<void()>& change) {
    ASSERT_THAT(living_descendants(), Contains(process));
    kill(process, SIGSTOP);
    const auto thaw = [](const pid_t* frozen) { kill(*frozen, SIGCONT); };
    const std::unique_ptr<const pid_t, decltype(thaw)> guard{&process};
    change();
  }

  void expect_no_mix_up(const std::string& start, const std::string& client, int status) {
    ok(start);
    auto& waiter = in_background("exec rota " + client + " -- ./gate g </dev/null");
    await_file("g");
    behind_the_back_of(waiter.pid(), [&] {
      ok("rota stop; rm -rf instance; " + start + "; rota submit --wait -- true");
    });
    EXPECT_EQ(waiter.wait(), status);
    EXPECT_THAT(read("background.log"), HasSubstr("was replaced by a new one"));
  }
};

TEST_F(Deletion, AClientDoesNotTakeANewInstancesJobForItsOwn) {
  expect_no_mix_up("rota start", "submit --wait", 1);
}

TEST_F(Deletion, AClientWithAnAccessFileDoesNotTakeANewInstancesJobForItsOwn) {
  expect_no_mix_up("rota start --listen 127.0.0.1:0", "--access instance/access run", 125);
}

TEST_F(Deletion, DeletingTheFolderEndsTheSchedulerItsWorkerAndItsChildren) {
  ok("rota start --split --cpus 2; rota submit -- ./gate g; rota nest --name a\n"
     "rota --at /a submit -- ./gate h");
  await_file("g");
  await_file("h");
  // The folder is moved first, so that nothing can make a file in it while it is removed.
  ok("mv instance gone; rm -rf gone");
  await("every process to end", [] { return living_descendants().empty(); });
  EXPECT_FALSE(has("instance/journal.db"));
}

TEST_F(Deletion, DeletingTheFolderEndsAKeptWorkerEvenIfANewInstanceIsThere) {
  ok("rota start; rota stop --keep-running");
  const pid_t worker = std::stoi(read("instance/locks/own-worker"));
  behind_the_back_of(worker, [&] { ok("rm -rf instance; rota start"); });
  await("the old worker to end", [&] { return !is_alive(worker); });
  EXPECT_EQ(status()["workers"], 1);
}

TEST_F(Deletion, ADeletedSocketIsMadeAgainWhileTasksGoOn) {
  ok("rota start; rota submit -- ./gate g");
  await_file("g");
  ok("rm instance/socket");
  await("a new socket", [&] { return has("instance/socket"); });
  open_gate("g");
  EXPECT_EQ(ok("rota wait 1; rota logs 1"), "before\nafter");
  EXPECT_EQ(task("1")["attempts"], 1);
}

TEST_F(Deletion, AWorkerFindsAFolderWithALongPathThatWasMadeAnew) {
  const auto folder = "export ROTA_DIR=$PWD/" + std::string(200, 'x') + "; ";
  ok(folder + "rota start --no-worker");
  in_background(folder + "exec rota worker");
  ok(folder + "rota run -- true; rota stop --keep-running; rm -rf $ROTA_DIR");
  EXPECT_EQ(ok(folder + "rota start --no-worker; timeout 30 rota run -- echo hi; rota stop"), "hi");
}

}  // namespace
}  // namespace rota::test
