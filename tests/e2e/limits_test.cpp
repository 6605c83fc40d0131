// These tests cover memory limits, shortages, and other Unix users.
#include <unistd.h>

#include <algorithm>
#include <zmq.hpp>

#include "os/folder.hpp"
#include "tests/e2e/fixture.hpp"
#include "transport/sockets.hpp"
#include "transport/wire.hpp"

namespace rota::test {
namespace {

/// Runs each test with `--cgroup none`, and with whatever this machine offers.
class Memory : public Program, public testing::WithParamInterface<const char*> {
 protected:
  Memory() {
    // `./hog N` holds N megabytes in a few shell processes, until the gate opens.
    write("hog", R"(#!/bin/bash
{ head -c "$1"M /dev/zero; ./gate "$2" >/dev/null; } | tail -c "$1"M >/dev/null)");
    ok(std::string{"chmod +x hog; rota start --cpus 2 --mem 8G "} + GetParam());
  }
};
INSTANTIATE_TEST_SUITE_P(Ways, Memory, testing::Values("--cgroup none", ""));

TEST_P(Memory, ATaskOverItsLimitFailsWithThatReason) {
  EXPECT_THAT(fails(1, "rota submit --wait --mem 50M -- ./hog 200 a >/dev/null"),
              HasSubstr("out of memory"));
  EXPECT_EQ(task("1")["state"], "failed");
  EXPECT_EQ(task("1")["reason"], "out-of-memory");
  // None of these processes is over the limit alone, and one hides in a session of its own.
  fails(1,
        "rota submit --wait --mem 100M -- sh -c './hog 40 b & setsid ./hog 40 b & ./hog 40 b' "
        ">/dev/null");
  EXPECT_EQ(task("2")["reason"], "out-of-memory");
  open_gate("c");
  ok("rota retry 1 --mem 400M && echo 0 >a.open && rota wait 1 && rota submit --wait --mem 50M -- "
     "./hog 10 c");
}

TEST_P(Memory, InAChildOnlyTheTaskOverItsLimitIsStopped) {
  open_gate("open");
  ok("rota nest --name c --cpus 1 --mem 200M");
  fails(1, "rota --at /c submit --wait --mem 200M -- ./hog 400 shut >/dev/null");
  EXPECT_EQ(lines("jobs --at /c 1").at(0)["reason"], "out-of-memory");
  ok("rota --at /c submit --wait --mem 100M -- ./hog 20 open");
  run("rota --at /c submit --wait -- ./hog 400 shut");
  EXPECT_EQ(lines("jobs --at /c 3").at(0)["reason"], "out-of-memory");
  EXPECT_EQ(task("1")["state"], "running");
}

TEST_P(Memory, NeitherFilesNorSharedPagesCountAgainstTheLimit) {
  ok("rota submit --wait --mem 40M -- sh -c 'head -c 120M /dev/zero >big; cat big >/dev/null'");
  ok(R"(rota submit --wait --mem 100M -- bash -c 'printf -v x "%*s" 15000000 ""; for n in {1..12}; do (sleep 0.5; :) & done; wait')");
}

TEST_P(Memory, ShowGivesThePeakAndTheCpuTime) {
  open_gate("g");
  ok("rota submit --wait -- ./hog 60 g && rota submit --wait -- sh -c '(ulimit -t 1; yes "
     ">/dev/null); sleep 0.1'");
  EXPECT_NEAR(task("1")["peak_mem"].get<double>(), 65e6, 15e6);
  EXPECT_NEAR(task("2")["cpu_time"].get<double>(), 1, 0.3);
  EXPECT_THAT(ok("rota show 1"), AllOf(HasSubstr("Peak memory"), HasSubstr("CPU time")));
}

TEST_F(Program, ATaskThatPrintsWithoutEndAndAReaderThatStopsHurtNobody) {
  ok("rota start --cpus 3 --set output-limit=1M && rota submit -- yes && mkfifo unread");
  auto& reader = in_background("exec rota run -- yes 1<>unread");
  await("both to run", [&] { return lines("status").at(0)["jobs"]["running"] == 2; });
  ok("rota submit --wait --array 1-300 -- true");
  EXPECT_LT(std::stoi(ok("du -sm instance")), 100);
  // A sanitizer holds freed memory back.
  const int most_kb = is_sanitized ? 1'000'000 : 400'000;
  EXPECT_LT(std::stoi(ok("awk '/VmHWM/ {print $2}' /proc/" + lines("status").at(0)["pid"].dump() +
                         "/status")),
            most_kb);
  ok("rota cancel 1 2");
  reader.signal(SIGKILL);
  await_state("1", "cancelled");
}

/// Runs commands as a user who owns nothing, from a copy of the program that it can reach.
class Stranger : public Program {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "becoming another user needs root";
    ok("mkdir -m 777 open; cp -r '" ROTA_BIN_DIR "' open; mkdir open/lib; cp -r '" ROTA_LIB_DIR
       "' open/lib; chmod -R a+rX open; chmod 755 .");
  }

  const std::string as_stranger =
      "setpriv --reuid " + std::to_string(3'000'000 + getpid()) + " --regid 65534 --clear-groups ";
};

TEST_F(Stranger, AnotherUserCanNeitherSubmitNorReadNorJoin) {
  ok("rota start --no-worker --listen 127.0.0.1:0 && rota submit -- echo secret");
  for (const std::string command : {"submit -- true", "jobs", "logs 1", "stop", "start",
                                    "--access instance/access jobs", "worker"}) {
    const auto result = run("timeout 20 " + as_stranger + "open/bin/rota " + command);
    EXPECT_THAT(result.status, testing::AnyOf(1, 2)) << command << ": " << result.err;
    EXPECT_EQ(result.out, "") << command;
  }
  fails(1, as_stranger + "cat instance/journal.db");
  EXPECT_EQ(lines("jobs").size(), 1U);
  EXPECT_THAT(lines("workers"), IsEmpty());
}

TEST_F(Stranger, AUserWithFewProcessesRunsEveryTaskInTheEnd) {
  ok("rota start --no-worker --listen 127.0.0.1:0 && install -m 644 instance/access open/access");
  in_background("ulimit -u 24; exec " + as_stranger +
                "open/bin/rota worker --access open/access --cpus 60");
  ok("rota submit --wait --array 1-120 -- sleep 0.1");
  EXPECT_THAT(column("attempts", "1"), testing::Each("1"));
}

class BadMessages : public Instance {};
INSTANTIATE_TEST_SUITE_P(Layouts, BadMessages, testing::Values(Layout::one_process, Layout::split));

TEST_P(BadMessages, AreDroppedAndCounted) {
  start();
  ok("rota submit -- ./gate g");
  await_file("g");
  const os::Folder folder{path() / "instance"};
  zmq::context_t context;
  int sent = 0;
  const auto send_as = [&](Address self, std::vector<std::string> frames) {
    auto socket = transport::make_socket(context, zmq::socket_type::dealer);
    socket.set(zmq::sockopt::routing_id, transport::routing_id(self));
    socket.connect(folder.endpoint());
    sent += static_cast<int>(frames.size());
    for (auto& frame : frames)
      socket.send(transport::to_message(std::move(frame)), zmq::send_flags::none);
    await("the count", [&] { return lines("status").at(0)["dropped"] == sent; });
  };
  const Address client{Role::client, 5};
  const auto good = transport::to_frame({client, {Role::queue}, 1, GetStatus{}});
  send_as(client, {"", "junk", "\xdd\xff\xff\xff\xff", std::string(100'000, '\x91'),
                   good.substr(0, good.size() - 1),
                   transport::to_frame({{Role::resource}, {Role::queue}, 0, Halted{}}),
                   transport::to_frame({client, {Role::queue}, 0, Halted{}}),
                   transport::to_frame({client, {Role::policy}, 0, ApplySettings{}}),
                   transport::to_frame({client, {Role::resource}, 0, Halt{}}),
                   transport::to_frame(
                       {client, {Role::queue}, 1, Control{.verb = Verb::update, .limit = -1s}})});
  const auto worker = Address::of(WorkerId{1});
  send_as(
      worker,
      {transport::to_frame({worker,
                            {Role::resource},
                            0,
                            Hello{1, {.id = WorkerId{1}, .capacity = {1, 0, unlimited}}, {}}})});
  send_as({Role::queue}, {transport::to_frame({{Role::queue}, {Role::resource}, 0, Halt{}})});
  if (GetParam() == Layout::one_process) {
    std::vector<std::string> oversize(1);
    oversize[0].resize(transport::max_frame_bytes + 1);
    send_as({Role::client, 6}, std::move(oversize));
  }
  EXPECT_THAT(read("instance/log"), HasSubstr("dropped a message (8 so far)"));
  open_gate("g");
  ok("rota wait 1 && rota submit --wait -- true");
}

TEST_F(Program, UsersTextReachesNoTerminalAsAnEscapeOrALineOfItsOwn) {
  ok(R"(evil=$'\e[2J\e]0;x\a\r\xc2\x9b\nforged'
    rota start --cpus 1 --label "k=$evil" --resource "r$evil=1" 2>>all || true
    rota start --cpus 1 --label "k=$evil" 2>>all || true
    { printf '%s\0' "$evil" | rota submit --wait --name "$evil" --env "K=$evil" -0 --each-line - -- "$evil" {} || true
      rota submit --name "$evil" --resource "r$evil=9" --output "$evil" -- true || true
      for command in 'jobs --all --tasks' 'show 1 1_1' why workers status 'wait 1' "preset show $evil" 'jobs --all --json' 'workers --json'; do
        rota $command || true
      done
      cat instance/log; } >>all 2>&1)");
  const auto all = read("all");
  EXPECT_GT(std::ranges::count(all, '\n'), 40);
  EXPECT_THAT(all, HasSubstr("forged"));
  EXPECT_EQ(all.find_first_of("\x1b\a\r"), std::string::npos);
  EXPECT_THAT(all, AllOf(Not(HasSubstr("\nforged")), Not(HasSubstr("\xc2\x9b"))));
}

}  // namespace
}  // namespace rota::test
