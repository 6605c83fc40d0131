#include "keeper/spawn.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdlib>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "core/worker/variables.hpp"
#include "keeper/gpu_confinement.hpp"
#include "keeper/interpreter_link.hpp"
#include "keeper/output_file.hpp"
#include "keeper/task_environment.hpp"
#include "os/limits.hpp"
#include "os/process.hpp"

namespace rota::keeper {
namespace {

/// Holds what the new process needs. That process shares the keeper's memory until it calls exec,
/// and writes its errors here.
struct ExecPlan {
  std::vector<char*> arguments;
  char** variables = nullptr;
  std::array<int, 3> descriptors{};
  int interpreter_socket = -1;
  /// If the program is missing, these are tried in its place.
  std::vector<std::string> other_programs;
  std::vector<cpu_set_t> cpus;
  const SoftLimits* limits = nullptr;
  const GpuConfinement* confinement = nullptr;
  /// A process in a user namespace may not look into the keeper's entry in `/proc`. So it keeps a
  /// copy of this descriptor of its script, and writes the copy's path in `script_path`.
  int script_to_copy = -1;
  std::array<char, 64> script_path{};
  int confinement_error = 0;
  int group = -1;
  int group_error = 0;
  int error = 0;
};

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

void write_descriptor_path(int descriptor, std::array<char, 64>& to) {
  auto* end = std::ranges::copy(std::string_view{"/proc/"}, to.data()).out;
  end = std::to_chars(end, end + 16, getpid()).ptr;
  end = std::ranges::copy(std::string_view{"/fd/"}, end).out;
  *std::to_chars(end, end + 16, descriptor).ptr = '\0';
}

int become_task(void* argument) {
  auto& plan = *static_cast<ExecPlan*>(argument);
  // A new session would cost more, because the kernel builds a scheduling group for each one.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (plan.group >= 0 && write(plan.group, "0", 1) < 0) {
    plan.group_error = errno;
    _exit(cannot_execute);
  }
  for (int target = 0; const int source : plan.descriptors) dup2(source, target++);
  if (plan.interpreter_socket >= 0) {
    dup2(plan.interpreter_socket, interpreter_descriptor);
    // An interpreter adopts the orphans of its calls, so that it knows when one has left any.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
  }
  if (!plan.confinement->apply()) {
    plan.confinement_error = errno;
    _exit(cannot_execute);
  }
  // Scripts choose low numbers for descriptors of their own.
  constexpr int high_descriptor = 100;
  if (plan.script_to_copy >= 0)
    write_descriptor_path(fcntl(plan.script_to_copy, F_DUPFD, high_descriptor), plan.script_path);
  pin(0, plan.cpus);
  os::set_soft_limits(*plan.limits);  // The keeper's own limits stay as they are.
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvpe(plan.arguments[0], plan.arguments.data(), plan.variables);
  const int error = errno;
  char* const wanted = plan.arguments[0];
  for (auto& program : plan.other_programs) {
    plan.arguments[0] = program.data();
    execvpe(plan.arguments[0], plan.arguments.data(), plan.variables);
  }
  plan.arguments[0] = wanted;
  plan.error = error;
  _exit(not_found);
}

/// Returns what `clone` does, once the process has called exec or has failed to.
pid_t clone_task(ExecPlan& plan, MemoryWatch& memory) {
  // The stack is large, because execvpe copies the arguments onto it for a script without `#!`. Its
  // pages cost nothing until they are touched.
  alignas(16) static std::array<char, std::size_t{8} << 20U> stack;
  for (;;) {
    plan.group = memory.join_descriptor();
    // execvpe searches the caller's PATH, and the task's is the one that counts.
    char** const own_variables = std::exchange(environ, plan.variables);
    const pid_t process =
        clone(become_task, stack.data() + stack.size(),
              CLONE_VM | CLONE_VFORK | SIGCHLD | plan.confinement->clone_flags(), &plan);
    environ = own_variables;
    if (plan.group_error == 0) return process;
    waitpid(process, nullptr, 0);
    memory.on_join_refused(std::exchange(plan.group_error, 0));
  }
}

std::string explain_exec_failure(const char* name, const char* program, int error) {
  errno = error;
  auto reason = os::system_error_text();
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

/// Puts the script in a file in memory. Such a file leaves nothing behind, and no file system's
/// `noexec` applies to it.
os::Fd keep_in_memory(std::string_view script) {
  os::Fd file{memfd_create("script", MFD_CLOEXEC)};
  if (!file || !os::write_all(file.get(), script))
    os::throw_system_error("cannot keep the job's script");
  return file;
}

/// A call needs no shared file system. So on a machine that lacks its submitter's folder, it runs
/// in the home folder, as a command of ssh does.
void enter_folder(const Spawn& spawn) {
  if (chdir(spawn.cwd.c_str()) == 0) return;
  if (spawn.call && spawn.call->may_leave_folder && (errno == ENOENT || errno == EACCES)) {
    const std::string home{worker::find_variable(spawn.environment, "HOME").value_or("/")};
    if (chdir(home.c_str()) == 0 || chdir("/") == 0) return;
  }
  os::throw_system_error("cannot enter the folder " + in_quotes(spawn.cwd));
}

void start_process(const Spawn& spawn, const std::string& result_path, MemoryWatch& memory,
                   std::optional<JobFolder>& job_folder, SpawnedProcess& spawned) {
  umask(spawn.umask);
  enter_folder(spawn);
  const GpuConfinement confinement{spawn.gpus};
  TaskEnvironment environment{spawn, confinement.names_inside()};
  environment.set_default("ROTA_RESULT", result_path);
  ExecPlan plan{.arguments = pointers_into(spawn.command),
                .descriptors = {STDIN_FILENO},
                .limits = &spawn.limits,
                .confinement = &confinement};
  if (plan.arguments[0] == nullptr) throw Error("the command is empty");
  char* const name = plan.arguments[0];
  if (spawn.script) {
    spawned.script = keep_in_memory(*spawn.script);
    write_descriptor_path(spawned.script.get(), plan.script_path);
    if (confinement.has_user_namespace()) plan.script_to_copy = spawned.script.get();
    plan.arguments[0] = plan.script_path.data();
  }
  if (!spawn.gpus.locks.empty()) spawned.gpus.emplace();
  for (const auto lock : spawn.gpus.locks) spawned.gpus->share(lock);

  os::Fd input;
  if (spawn.takes_input) {
    auto pipe = os::make_pipe();
    input = std::move(pipe.read);
    spawned.pipes.input = std::move(pipe.write);
    os::set_nonblocking(spawned.pipes.input.get());
    plan.descriptors[0] = input.get();
  }
  os::Fd interpreters_end;
  if (spawn.call) {
    std::tie(spawned.interpreter_socket, interpreters_end) = os::make_socket_pair();
    os::set_nonblocking(spawned.interpreter_socket.get());
    plan.interpreter_socket = interpreters_end.get();
    const auto& calls = *spawn.call->calls;
    if (!calls.states_python) plan.other_programs = {"python" + calls.version, "python3"};
  }
  os::Fd output_file;
  for (std::size_t stream = 0; stream < 2; ++stream) {
    if (spawn.call || spawn.output.files[stream].path.empty()) {
      auto& pipe = spawned.pipes.output[stream] = os::make_pipe();
      os::set_nonblocking(pipe.read.get());
      plan.descriptors[stream + 1] = pipe.write.get();
    } else {
      auto& file = stream == 0 ? output_file : spawned.error_file;
      file = open_output(spawn.output.files[stream]);
      plan.descriptors[stream + 1] = file.get();
    }
  }
  // These come after the logs are open, so that the user finds a failure there.
  if (spawn.slurm) {
    if (!job_folder) job_folder.emplace(*spawn.slurm);
    environment.set("SLURM_TMPDIR", job_folder->temporary_folder().native());
    environment.set("ROTA_STEPS", job_folder->steps_file().native());
    // `srun` reads only Rota's own variables, because tools remove Slurm's.
    environment.copy("SLURM_JOB_CPUS_PER_NODE", "ROTA_STEPS_CPUS");
  }
  if (spawn.slurm && !spawn.slurm->input.empty()) {
    input = os::open_file(spawn.slurm->input, O_RDONLY | O_NONBLOCK);
    fcntl(input.get(), F_SETFL, 0);  // A named pipe must not hold up the keeper, only the task.
    plan.descriptors[0] = input.get();
  }
  plan.variables = environment.list();
  plan.cpus = mask_of(spawn.cpus);

  spawned.pid = clone_task(plan, memory);
  if (spawned.pid < 0) {
    spawned.failure = {.outcome = Outcome::unstarted,
                       .message = "cannot start a process: " + os::system_error_text()};
    return;
  }
  if (plan.confinement_error != 0) {
    waitpid(spawned.pid, nullptr, 0);
    errno = plan.confinement_error;
    os::throw_system_error("cannot hide the other GPUs from the task");
  }
  if (plan.error != 0) {
    waitpid(spawned.pid, nullptr, 0);
    spawned.failure = {
        .outcome = Outcome::launch_failed,
        .exit_code = plan.error == ENOENT || plan.error == ENOTDIR ? not_found : cannot_execute,
        .message = explain_exec_failure(name, plan.arguments[0], plan.error)};
    if (spawn.input_bytes && plan.error == ENOENT && plan.arguments[0][0] == '.')
      spawned.failure->message += " (it runs in a sandbox, which has only what --stage-in brings)";
  }
}

}  // namespace

void move_task(const std::vector<std::uint32_t>& cpus) {
  const auto mask = mask_of(cpus);
  for (auto rest = os::children_of(getpid()); !rest.empty();) {
    const pid_t process = rest.back();
    rest.pop_back();
    for (const pid_t thread : os::threads_of(process)) pin(thread, mask);
    std::error_code gone;
    if (!std::filesystem::equivalent("/proc/self/exe", "/proc/" + std::to_string(process) + "/exe",
                                     gone))
      std::ranges::copy(os::children_of(process), std::back_inserter(rest));
  }
}

SpawnedProcess spawn_task(const Spawn& spawn, const std::string& result_path, MemoryWatch& memory,
                          std::optional<JobFolder>& job_folder) {
  SpawnedProcess spawned;
  try {
    start_process(spawn, result_path, memory, job_folder, spawned);
  } catch (const Error& error) {
    spawned.failure = {
        .outcome = Outcome::launch_failed, .exit_code = cannot_execute, .message = error.what()};
  }
  // An idle keeper must not stay in a user's folder, or that folder could not be unmounted.
  std::ignore = chdir("/");
  return spawned;
}

}  // namespace rota::keeper
