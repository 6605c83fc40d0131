// Follows the job of `rota run` to its end.
#pragma once

#include "client/client.hpp"
#include "terminal/user_terminal.hpp"

namespace rota::cli {

/// A single job's run ends with this status if Rota failed, and not the job.
inline constexpr int own_failure_status = 125;

struct FollowedJob {
  ReadOutput output;
  bool takes_input = false;
  terminal::UserTerminal* terminal = nullptr;  ///< It is null without `--pty`.
};

struct RunEnd {
  int status = 0;
  bool has_left = false;  ///< The user has stopped waiting before the job had ended.
};

/// Prints the job's output and feeds its input until it has ended. A signal that arrives on
/// `signals`, or a closed stdout, cancels the job.
RunEnd follow_job(client::Client& client, const os::Fd& signals, const FollowedJob& job);

}  // namespace rota::cli
