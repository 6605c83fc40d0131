#include "tests/e2e/fixture.hpp"

#include <algorithm>
#include <csignal>
#include <sstream>

#include "os/files.hpp"

namespace rota::test {

Program::Program() {
  write("gate", R"sh(#!/bin/sh
echo before
echo $$ >>"$1"
until [ -s "$1.open" ]; do sleep 0.02; done
echo after
exit "$(cat "$1.open")"
)sh");
  std::filesystem::permissions(path() / "gate", std::filesystem::perms::owner_all);
}

void Program::TearDown() {
  run("timeout 30 rota stop");
  if (HasFailure())
    std::cerr << "The instance's log:\n" << read("instance/log") << read("background.log");
  os::wait_until([] { return living_descendants().empty(); }, 10s);
  // A process in the background that a sanitizer has stopped may pass for one that the test killed.
  EXPECT_THAT(read("instance/log") + read("background.log"),
              AllOf(Not(HasSubstr("SUMMARY: ")), Not(HasSubstr("runtime error:"))));
  for (const pid_t process : living_descendants()) {
    ADD_FAILURE()
        << "left behind: "
        << os::try_read_file("/proc/" + std::to_string(process) + "/cmdline").value_or("");
    kill(process, SIGKILL);
  }
}

std::string Program::ok(const std::string& script) const {
  auto result = run("set -eo pipefail\n" + script);
  if (result.status != 0)
    throw Error(script + " gave status " + std::to_string(result.status) + ": " + result.out +
                result.err);
  if (result.out.ends_with('\n')) result.out.pop_back();
  return result.out;
}

std::string Program::fails(int status, const std::string& script) const {
  const auto result = run(script);
  EXPECT_EQ(result.status, status) << script << ": " << result.err;
  EXPECT_EQ(result.out, "") << script;
  return result.err;
}

std::vector<Json> Program::lines(const std::string& arguments) const {
  std::vector<Json> objects;
  std::istringstream text{ok("rota " + arguments + " --json")};
  for (std::string line; std::getline(text, line);) objects.push_back(Json::parse(line));
  return objects;
}

std::vector<std::string> Program::column(const std::string& field,
                                         const std::string& arguments) const {
  std::vector<std::string> values;
  for (const auto& line : lines("jobs " + arguments)) {
    values.push_back(line.at(field).is_string() ? line.at(field).get<std::string>()
                                                : line.at(field).dump());
  }
  return values;
}

void Program::await(const std::string& what, const std::function<bool()>& condition) {
  if (!os::wait_until(condition, 40s)) throw Error("gave up waiting for " + what);
}

void Program::await_state(const std::string& id, const std::string& state) const {
  await(id + " to be " + state, [&] { return task(id).at("state") == state; });
}

pid_t Program::await_file(const std::string& name) const {
  await("the file " + name, [&] { return read(name).ends_with('\n'); });
  return std::stoi(read(name));
}

void Program::open_gate(const std::string& name, int exit_code) const {
  write(name + ".open", std::to_string(exit_code));
}

void Program::kill_and_await(pid_t process) {
  if (std::ranges::count(living_descendants(), process) == 0)
    throw Error("that is not this test's process");
  kill(process, SIGKILL);
  await("a killed process to end", [&] { return !is_alive(process); });
}

os::Child& Program::in_background(const std::string& script, const Path& log) {
  return background_.emplace_back(Shell::start(script, log));
}

std::ostream& operator<<(std::ostream& stream, Layout layout) {
  return stream << std::array{"one_process", "split", "tcp"}.at(static_cast<std::size_t>(layout));
}

INSTANTIATE_TEST_SUITE_P(Each, Instance,
                         testing::Values(Layout::one_process, Layout::split, Layout::tcp));

void Instance::start(const std::string& worker_options, const std::string& options) {
  if (GetParam() == Layout::tcp) {
    start_command_ = "rota start --no-worker --listen 127.0.0.1:0";
  } else {
    start_command_ =
        "rota start --name w1 " + worker_options + (GetParam() == Layout::split ? " --split" : "");
  }
  ok(start_command_ + " " + options);
  if (GetParam() != Layout::tcp) return;
  add_worker("w1", worker_options);
  add_worker("w2", worker_options);
}

void Instance::start_one(const std::string& worker_options, const std::string& options) {
  start(worker_options, options);
  if (GetParam() == Layout::tcp) ok("rota drain w2");
}

void Instance::restart() { ok(start_command_); }

os::Child& Instance::add_worker(const std::string& name, const std::string& options) {
  const std::string access = GetParam() == Layout::tcp ? " --access instance/access " : " ";
  auto& worker = in_background("exec rota worker --name " + name + access + options);
  await(name + " to join", [&] { return pid_of_worker(name) == worker.pid(); });
  return worker;
}

pid_t Instance::pid_of_worker(const std::string& name) const {
  for (const auto& worker : lines("workers")) {
    if (worker.at("name") == name && worker.at("state") != "gone") return worker.at("pid");
  }
  return 0;
}

}  // namespace rota::test
