#include "actors/worker/spawn.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "actors/worker/output_file.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/process.hpp"

namespace rota {
namespace {

/// What the child needs. It shares the keeper's memory until it calls exec.
struct Plan {
  std::vector<char*> arguments;
  std::vector<char*> variables;
  std::array<int, 3> descriptors{};
  std::vector<cpu_set_t> cpus;
  int group = -1;
  int error = 0;
};

std::vector<char*> pointers_into(const Words& words) {
  std::vector<char*> pointers;
  for (const auto word : split_words(words)) pointers.push_back(const_cast<char*>(word.data()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<cpu_set_t> mask_of(const std::vector<std::uint32_t>& cpus) {
  std::vector<cpu_set_t> mask;
  for (const auto cpu : cpus) {
    mask.resize(std::max<std::size_t>(mask.size(), cpu / CPU_SETSIZE + 1));
    CPU_SET_S(cpu, mask.size() * sizeof(cpu_set_t), mask.data());
  }
  return mask;
}

void pin(pid_t thread, const std::vector<cpu_set_t>& mask) {
  if (!mask.empty()) sched_setaffinity(thread, mask.size() * sizeof(cpu_set_t), mask.data());
}

int become_task(void* argument) {
  auto& plan = *static_cast<Plan*>(argument);
  setpgid(0, 0);  // Not a session: the kernel would build a scheduling group for each one.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (plan.group >= 0)
    std::ignore = write(plan.group, "0", 1);  // Failing that, it is still watched.
  for (int target = 0; const int source : plan.descriptors) dup2(source, target++);
  pin(0, plan.cpus);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvpe(plan.arguments[0], plan.arguments.data(), plan.variables.data());
  plan.error = errno;
  _exit(not_found);
}

std::string explain_exec_failure(const char* name, const char* program, int error) {
  errno = error;
  auto reason = system_error_text();
  if (error == ENOENT && std::string_view{program}.find('/') == std::string_view::npos) {
    reason = "no such program on the PATH";
  } else if (error == ENOENT && access(program, F_OK) == 0) {
    reason = "its interpreter is missing (check its #! line, and for CRLF line ends)";
  }
  if (error == ENOENT && std::string_view{program}.find(' ') != std::string_view::npos) {
    reason += " (no shell reads a command: use sh -c '...')";
  }
  return "cannot run " + in_quotes(name) + ": " + reason;
}

/// So that nothing is left behind, and no file system's `noexec` matters. Returns its path.
std::string keep_in_memory(std::string_view content, Fd& file) {
  file = Fd{memfd_create("script", MFD_CLOEXEC)};
  if (!file || !write_all(file.get(), content)) throw_system_error("cannot keep the job's script");
  return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file.get());
}

void start(const Spawn& spawn, int group, Spawned& spawned) {
  umask(spawn.umask);
  if (chdir(spawn.cwd.c_str()) != 0)
    throw_system_error("cannot enter the folder " + in_quotes(spawn.cwd));
  Plan plan{
      pointers_into(spawn.command), pointers_into(spawn.environment), {STDIN_FILENO}, {}, group};
  if (plan.arguments[0] == nullptr) throw Error("the command is empty");
  char* const name = plan.arguments[0];
  std::string script_path;
  std::string steps_variable;
  if (spawn.script) {
    script_path = keep_in_memory(*spawn.script, spawned.script);
    steps_variable = "ROTA_STEPS=" + keep_in_memory("", spawned.steps);
    plan.arguments[0] = script_path.data();
    plan.variables.insert(plan.variables.end() - 1, steps_variable.data());
  }
  constexpr std::string_view gpu_prefix = "CUDA_VISIBLE_DEVICES=";
  auto gpu_variable = std::string{gpu_prefix} + spawn.visible_gpus;
  if (std::none_of(plan.variables.begin(), plan.variables.end() - 1, [&](const char* variable) {
        return std::strncmp(variable, gpu_prefix.data(), gpu_prefix.size()) == 0;
      })) {
    plan.variables.insert(plan.variables.end() - 1, gpu_variable.data());
  }

  Fd input;
  if (spawn.takes_input) {
    auto pipe = make_pipe();
    input = std::move(pipe.read);
    spawned.input = std::move(pipe.write);
    set_nonblocking(spawned.input.get());
    plan.descriptors[0] = input.get();
  }
  Fd output_file;
  for (std::size_t stream = 0; stream < 2; ++stream) {
    if (spawn.files[stream].path.empty()) {
      auto& pipe = spawned.output[stream] = make_pipe();
      set_nonblocking(pipe.read.get());
      plan.descriptors[stream + 1] = pipe.write.get();
    } else {
      auto& file = stream == 0 ? output_file : spawned.error_file;
      file = open_output(spawn.files[stream]);
      plan.descriptors[stream + 1] = file.get();
    }
  }
  plan.cpus = mask_of(spawn.cpus);

  // execvpe searches the caller's PATH, and the task's is the one that counts.
  char** const own_variables = std::exchange(environ, plan.variables.data());
  // Large, because execvpe copies the arguments onto it for a script without `#!`. Untouched, it is
  // free.
  alignas(16) static std::array<char, std::size_t{8} << 20U> stack;
  spawned.pid =
      clone(become_task, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &plan);
  environ = own_variables;
  if (spawned.pid < 0) {
    spawned.failure = {Outcome::unstarted, 0, "cannot start a process: " + system_error_text()};
    return;
  }
  if (plan.error != 0) {
    waitpid(spawned.pid, nullptr, 0);
    spawned.failure = {Outcome::launch_failed,
                       plan.error == ENOENT || plan.error == ENOTDIR ? not_found : cannot_execute,
                       explain_exec_failure(name, plan.arguments[0], plan.error)};
    if (spawn.input_bytes && plan.error == ENOENT && plan.arguments[0][0] == '.')
      spawned.failure->message += " (it runs in a sandbox, which has only what --stage-in brings)";
  }
}

}  // namespace

void move_task(const std::vector<std::uint32_t>& cpus) {
  const auto mask = mask_of(cpus);
  for (auto rest = children_of(getpid()); !rest.empty();) {
    const pid_t process = rest.back();
    rest.pop_back();
    for (const pid_t thread : threads_of(process)) pin(thread, mask);
    std::error_code gone;
    if (!std::filesystem::equivalent("/proc/self/exe", "/proc/" + std::to_string(process) + "/exe",
                                     gone))
      std::ranges::copy(children_of(process), std::back_inserter(rest));
  }
}

Spawned spawn_task(const Spawn& spawn, int group) {
  Spawned spawned;
  try {
    start(spawn, group, spawned);
  } catch (const Error& error) {
    spawned.failure = {Outcome::launch_failed, cannot_execute, error.what()};
  }
  // An idle keeper must not hold a user's folder, or it could not be unmounted.
  std::ignore = chdir("/");
  return spawned;
}

}  // namespace rota
