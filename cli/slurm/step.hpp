// Runs a step, which is what one call of `srun` starts within a job.
#pragma once

#include "config/options.hpp"
#include "os/fd.hpp"

namespace rota::cli {

/// Runs one step of the job that this process is in, and returns its exit status. `inherited` has
/// the options that variables give, and `meeting_place` is the file in which the job's steps
/// share out its CPUs and GPUs.
int run_step(std::vector<std::string> command, const config::Options& typed,
             const config::Options& inherited, const Path& meeting_place);

/// Each task of a step starts as `srun` with this word before its command, and calls
/// `become_step_task`. Only the new process can put its own id in its environment.
inline constexpr const char* step_task_word = "--task-of-a-step";
[[noreturn]] void become_step_task(const std::vector<std::string>& command);

}  // namespace rota::cli
