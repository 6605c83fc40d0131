// `rota top`, in a real terminal.
#include <csignal>

#include "tests/e2e/tmux_fixture.hpp"

namespace rota::test {
namespace {

using testing::ContainsRegex;

/// The scheduler has a TCP port, and both workers have joined by it.
class Top : public InTmux {};
INSTANTIATE_TEST_SUITE_P(Remote, Top, testing::Values(Layout::tcp));

TEST_P(Top, ShowsWorkersSweepsRealUseAndWhyJobsWait) {
  start_one("--cpus 4 --gpus 2 --mem 8G");
  write("step", "echo \"working on $1\"; [ $1 -le 2 ] || exec ./gate g$1\n");
  write("burn.py", "data = bytearray(b'x') * (120 << 20)\nwhile True: pass\n");
  ok("rota submit --name train --array 1-8 -j 1 --gpus 0.5 --time 10m -- sh step {index}");
  await_file("g3");
  ok("rota submit --name burn --mem 1G --time 1h -- python3 burn.py");
  ok("rota submit --name wide --cpus 4 --time 1m -- true");
  ok("rota submit --name later --after-ok 2 -- true");
  type("NO_COLOR=1 rota --access instance/access top");
  await_match("w1 +\\[#+-+\\] 2/4 +\\[#-+\\] 1G/8G +0.5/2 (0:50% 1:0%|0:0% 1:50%)");
  await_match("w2 \\(drain");
  await_match("> 1_\\[1-8\\] +train +running +\\[#+-+\\] 2/8, ends ~[0-9]");
  await_match("1_3 +train +running +0\\.[0-9]+/1 .* w1 GPU [01]");
  await_match("2 +burn +running +(0\\.[1-9]|1\\.0)[0-9]/1 +1[23][0-9]M/1G");
  await_match("3 +wide +pending +resources \\(cpus\\), starts [0-9]");
  await_match("4 +later +pending +it awaits job 2");
  await_match("output of 1_3 -+\nworking on 3\nbefore\n");
  EXPECT_THAT(tmux("capture-pane -p -e"), Not(ContainsRegex("\x1b\\[[0-9;]*3[1-6]m")));

  open_gate("g3");
  await_match("output of 1_4 -+\nworking on 4\n");
  press("End Up");
  await_match("why 3 waits -+\nit needs 4 CPUs");
  press("w");
  await_match("GPU [01] \\[#+-+\\] 50%");
  press("q");
  expect_terminal_back(0);
}

TEST_P(Top, KeysChangeJobsAndAskBeforeTheyDestroyWork) {
  start_one("--cpus 1");
  ok("rota submit -- ./gate a; rota submit -- ./gate b");
  await_file("a");
  type("rota top");
  await_match("> 1 +gate +running");
  press("c");
  await_screen("Cancel job 1 (gate)? y/n");
  press("Enter");
  await_screen("nothing was changed");
  press("Down h");
  await_match("> 2 +gate +held");
  EXPECT_EQ(task("1")["state"], "running");
  press("Up e");
  await_screen("Stop and requeue job 1 (gate)? y/n");
  press("y");
  await("a second attempt", [&] { return task("1")["attempts"] == 2; });
  press("c y");
  await_match("> 1 +gate +cancelled");
  press("r");
  await_screen("1 task will run again");
  await_match("> 1 +gate +running");
  press("Down h");
  await_state("2", "pending");
}

TEST_P(Top, TheMarkStaysOnItsTaskWhenThatEnds) {
  start_one("--cpus 1");
  ok("rota submit --array 1-3 -- ./gate g{index}");
  type("rota top");
  await_match("1_1 +gate +running");
  press("Down");
  await_match(">  1_1 +gate +running");
  open_gate("g1", 3);
  await_match(">  1_1 +gate +failed .* exit code 3\n +1_2 +gate +running");
  press("c y");
  await_screen("cancelled 0 tasks");
  EXPECT_EQ(task("1_2")["state"], "running");
  press("Home");
  await_match("> 1_\\[1-3\\][^\n]*\n +1_2 [^\n]*\n\n");
  press("Enter");
  await_match("1_2 +gate +running[^\n]*\n +1_1 +gate +failed");
}

TEST_P(Top, AWatcherSeesTheNewestWorkAndCanScrollThroughItsLog) {
  start();
  ok("rota submit --wait -- true");
  type("rota top");
  await_match("> 1 +true +completed");
  ok("rota submit -- sh -c 'seq -f line%.0f 200; exec ./gate g'");
  await_match("> 2 +sh +running");
  press("Enter");
  await_match("-\nline181\n.*\nbefore\n");
  press("PPage");
  await_match("-\nline160\n.*\nline180\nq quit");
  press("End");
  await_screen("\nbefore\n");
}

TEST_P(Top, DescendsIntoAChildAndComesBack) {
  start();
  ok("rota nest --name team --cpus 1; rota --at team submit --name inner -- ./gate g");
  await_file("g");
  type("rota top");
  await_match("> 1 +team/ +running");
  press("Enter");
  await_match("rota top  /team .*> 1 +inner +running.*\nbefore");
  press("c y");
  await_match("> 1 +inner +cancelled");
  EXPECT_EQ(task("1")["state"], "running") << "the parent's job of the same id";
  press("BSpace");
  await_match("rota top  /  .*> 1 +team/");
}

TEST_P(Top, OutlastsAResizeAndARestartOfTheScheduler) {
  start();
  ok("rota submit -- ./gate g");
  type("rota --access instance/access top");
  await_match("> 1 +gate +running");
  resize(132, 40);
  await_match("output of 1 -{117}\n");
  EXPECT_EQ(std::ranges::count(screen(), '\n'), 39);
  resize(12, 3);
  await_match("^rota top  />\n  ID[^\n]*\nq quit");
  resize(80, 24);
  await_match("output of 1 -{65}\nbefore");
  kill_scheduler();
  await_screen("waiting for the instance");
  press("'?'");
  await_screen("Go back");
  press("BSpace");
  restart();
  await_match("> 1 +gate +running +0\\.[0-9]+/1 .*q quit");
  open_gate("g");
  await_match("> 1 +gate +completed.*\nbefore\nafter\n.*q quit");
}

TEST_P(Top, NoTextOfATaskReachesTheTerminalAsAnEscape) {
  start();
  write("shout",
        "printf '\\033]2;owned\\007\\033[2J\\033[31mred\\033c\\302\\233A\\377\\n10%%\\r90%%\\n'\n");
  write("items", "\x1b]2;item\a\n");
  ok(R"sh(rota submit --name "$(printf '\033]2;name\007')" --each-line items -- sh -c 'sh shout; exec ./gate g')sh");
  tmux("pipe-pane 'cat >sent'");
  type("rota top");
  await_screen("\\x1b]2;owned\\x07red\\x1bc\\xc2\\x9bA\\xff\n90%\n");
  press("c");
  await_screen("y/n");
  await("the copy of the screen", [&] { return read("sent").find("y/n") != std::string::npos; });
  for (const char* escape : {"\x1b]2;",
                             "\x1b"
                             "c",
                             "\xc2\x9b", "\a"})
    EXPECT_THAT(read("sent"), Not(HasSubstr(escape)));
}

TEST_P(Top, RestoresTheTerminalHoweverItEnds) {
  start();
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGKILL}) {
    // An interactive shell restores the modes by itself after a signal, so another one stands
    // between.
    type(
        "clear; sh -c 'rota top; code=$?; until [ \"$(stty -g)\" = \"$(cat modes.before)\" ]; do "
        "sleep 0.02; done; exit $code'");
    await_screen("There are no jobs");
    kill(os::children_of(foreground_process()).at(0), signal);
    if (signal == SIGKILL) {
      await("the shell's return", [&] {
        return os::children_of(std::stoi(tmux("display-message -p '#{pane_pid}'"))).empty();
      });
      press("Enter");
    }
    expect_terminal_back(128 + signal);
  }
  type("rota top");
  await_screen("There are no jobs");
  press("C-z");
  await_screen("Stopped");
  expect_terminal_back(128 + SIGSTOP);
  type("fg");
  await_screen("There are no jobs");
  press("q");
  expect_terminal_back(0);
}

TEST_P(Top, AReaderSeesEverythingAndChangesNothing) {
  start();
  ok("rota access create watcher --role reader >watcher; rota submit -- ./gate g");
  type("rota --access watcher top");
  await_match("> 1 +gate +running.*\nbefore");
  press("c y");
  await_match("\n[^\n]*watcher[^\n]*$");
  EXPECT_EQ(task("1")["state"], "running");
}

TEST_P(Top, SaysWhatItLacks) {
  EXPECT_THAT(fails(1, "rota top"), HasSubstr("no instance is running"));
  start();
  EXPECT_THAT(fails(2, "rota top"), HasSubstr("needs a terminal"));
  for (const std::string name : {"dumb", "no-such-terminal"}) {
    type("clear; TERM=" + name + " rota top");
    await_screen("cannot draw on the terminal '" + name);
    expect_terminal_back(2);
  }
}

}  // namespace
}  // namespace rota::test
