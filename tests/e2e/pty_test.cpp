// `rota run --pty` and `srun --pty`, in a real terminal.
#include <csignal>

#include "tests/e2e/tmux_fixture.hpp"

namespace rota::test {
namespace {

class Pty : public InTmux {
 protected:
  static constexpr const char* inner_shell = "bash --rcfile innerrc";

  void SetUp() override {
    InTmux::SetUp();
    write("innerrc", "PS1='task> '\n");
  }

  /// Tries what a user expects of a terminal, in a shell that has been started by that command.
  void expect_a_real_terminal(const std::string& command) const {
    type(command + " " + inner_shell);
    await_screen("task>");
    press("'stty sizx' BSpace e Enter");
    await_screen("\n24 80\n");
    resize(100, 30);
    await("the new size", [&] {
      type("stty size");
      return screen().find("\n30 100\n") != std::string::npos;
    });
    type("clear; ./gate never");
    await_file("never");
    press("C-c");
    await_match("\\^C\n*task>");
    type("echo \"interrupted $?\"");
    await_screen("interrupted 130");
  }
};
INSTANTIATE_TEST_SUITE_P(Each, Pty, testing::Values(Layout::one_process, Layout::tcp));

TEST_P(Pty, RunGivesATerminalThatOutlastsARestartOfTheScheduler) {
  start_one("--cpus 2 --gpus 1");
  expect_a_real_terminal("rota run --pty --gpus 1 --");
  kill_scheduler();
  type("echo \"on $ROTA_WORKER with GPU $CUDA_VISIBLE_DEVICES\"");
  restart();
  await_screen("on w1 with GPU 0");
  type("exit 7");
  expect_terminal_back(7);
  EXPECT_EQ(task("1")["attempts"], 1);
}

TEST_P(Pty, SrunGivesATerminalOutsideAndInsideAnAllocation) {
  start();
  type("PATH=$(rota slurm-path):$PATH");
  expect_a_real_terminal(GetParam() == Layout::tcp ? "srun -N 2 --pty" : "srun --pty");
  type("exit 3");
  expect_terminal_back(3);
  type(
      "clear; salloc -n 2 srun --pty sh -c 'test -t 0 && echo \"task $SLURM_PROCID has a "
      "terminal\"; exit 0'");
  await_screen("\ntask 0 has a terminal\n");
  expect_terminal_back(0);
}

TEST_P(Pty, RestoresTheTerminalAndEndsTheTaskHoweverItEnds) {
  start();
  // The program leaves the terminal on its second screen, without a cursor.
  const std::string command =
      R"(rota run --pty -- sh -c 'printf "\033[?1049h\033[?25l"; echo drawn$ROTA_JOB_ID; exec sleep 1000')";
  type(command);
  await_screen("drawn1");
  ok("rota cancel 1");
  expect_terminal_back(128 + SIGTERM);
  int job = 1;
  for (const int signal : {SIGTERM, SIGKILL}) {
    type(command);
    await_screen("drawn" + std::to_string(++job));
    kill(foreground_process(), signal);
    if (signal == SIGKILL) {
      await("the first screen",
            [&] { return tmux("display-message -p '#{alternate_on}'") == "0"; });
      press("Enter");
    }
    expect_terminal_back(128 + signal);
    await("the task's end", [&] { return task(std::to_string(job))["state"] != "running"; });
  }
}

TEST_P(Pty, CtrlCCancelsAJobThatStillWaits) {
  start();
  type("rota run --pty --hold -- bash");
  await_screen("job 1 waits to start");
  press("C-c");
  expect_terminal_back(128 + SIGINT);
  EXPECT_EQ(task("1")["state"], "cancelled");
}

TEST_F(Program, PtyWorksWithoutAnInstanceAndWithoutATerminal) {
  EXPECT_EQ(ok("rota run --private --pty -- sh -c 'test -t 0 -a -t 1 -a -t 2 && printf yes'"),
            "yes");
  EXPECT_THAT(ok("echo typed | rota run --private --pty -- tr a-z A-Z"), HasSubstr("TYPED"));
  EXPECT_THAT(ok("echo 'echo $((6 * 7))' | rota run --private --pty -- bash --norc"),
              HasSubstr("42"));
  EXPECT_THAT(ok("head -c 10000 /dev/zero | tr '\\0' x | rota run --private --pty -- wc -c"),
              HasSubstr("10000"));
  for (const char* option : {"--array 1-2", "--retries 1", "--output x", "--nodes 2"})
    EXPECT_THAT(fails(2, fmt::format("rota run --pty {} -- true", option)),
                HasSubstr("--pty does not go with"));
}

}  // namespace
}  // namespace rota::test
