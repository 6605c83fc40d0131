#pragma once

#include "client/client.hpp"

namespace rota::client {

/// Gives a job this process's standard input, a piece whenever its task asks for one. Nothing is
/// read before the task starts. The first part is kept, so that a second attempt can have it again.
/// Invariant: `kept_` ends with the last byte that was read.
class InputFeeder {
 public:
  /// Says whether the standard input is anything but /dev/null.
  static bool has_input();

  /// `serve` must be called this often, to remind the instance who feeds the job.
  static constexpr Duration reminder_interval = std::chrono::seconds{1};

  InputFeeder(Client& client, JobId job) : client_(client), job_(job) {}

  void on_wanted(const InputWanted& wanted);
  /// Returns the descriptor to poll, or -1 while no input is wanted.
  int descriptor() const;
  /// Sends the piece that is wanted, if there is one. `readable` says that `descriptor` is ready.
  /// Throws if an attempt wants input that is no longer kept.
  void serve(bool readable);

 private:
  Client& client_;
  JobId job_;
  std::optional<InputWanted> wanted_;
  std::string kept_;
  std::uint64_t kept_from_ = 0;  ///< This is the offset of `kept_` in the input.
  bool at_end_ = false;
  TimePoint last_sent_{};
};

}  // namespace rota::client
