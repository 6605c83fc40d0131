#pragma once

#include "client/client.hpp"

namespace rota::cli {

/// Gives a job this process's standard input, a piece whenever its task asks for one. Nothing is
/// read before the task starts. The first part is kept, so that a second attempt can have it again.
class InputFeeder {
 public:
  /// Whether the standard input is anything but /dev/null.
  static bool has_input();

  /// `serve` is due this often, to remind the instance who feeds the job.
  static constexpr Duration call_interval = std::chrono::seconds{1};

  InputFeeder(client::Client& client, JobId job) : client_(client), job_(job) {}

  void on_wanted(const InputWanted& wanted);
  /// What to poll; -1 while no input is wanted.
  int descriptor() const;
  /// Throws if an attempt wants input that is no longer kept.
  void serve(bool readable);

 private:
  client::Client& client_;
  JobId job_;
  std::optional<InputWanted> wanted_;
  std::string kept_;
  std::uint64_t kept_from_ = 0;
  bool at_end_ = false;
  TimePoint last_call_{};
};

}  // namespace rota::cli
