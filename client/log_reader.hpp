// Reads what a job's tasks have printed, whether the instance has it or it went to files.
#pragma once

#include <set>

#include "client/listing.hpp"
#include "client/log_files.hpp"

namespace rota::client {

/// Receives what a `LogReader` finds.
class LogSink {
 public:
  LogSink() = default;
  LogSink(const LogSink&) = delete;
  LogSink& operator=(const LogSink&) = delete;
  virtual ~LogSink() = default;

  /// The text of a file that several tasks share comes with the id of their job.
  virtual void on_text(const JobRef& task, Stream stream, std::string_view bytes) = 0;
  /// Says that no more text will come with that id.
  virtual void on_end(const JobRef& /*task*/) {}
  virtual void on_note(const std::string& /*text*/) {}
  /// Says that some of the output cannot be had.
  virtual void on_loss(const std::string& text) = 0;
};

struct LogRequest {
  Target target;  ///< It lies in one job.
  std::array<bool, 2> streams{true, true};
  std::optional<std::uint32_t> attempt;
  std::optional<ReadOutput::Tail> tail;  ///< It cuts what each task has printed so far.
  bool follow = false;
  bool wants_ends = false;  ///< Otherwise `on_end` may be left out, which is quicker.
};

/// Reads the output of one job, a page at a time.
class LogReader {
 public:
  /// `files` may serve several readers, whose jobs may share a file.
  LogReader(Client& client, const LogRequest& request, LogFiles& files, LogSink& sink);

  enum class Step : std::uint8_t { has_more, caught_up, done };
  /// Reads the next page. With `may_wait`, a follower may wait long for something new.
  Step read(bool may_wait);

  /// Says whether a follower must poll. Only that shows what is new in a file, and the instance
  /// would look at every running task for each piece of news.
  bool must_be_polled() const {
    constexpr std::size_t most_awaited_tasks = 32;
    return !open_.empty() || request_.from.begun.size() > most_awaited_tasks;
  }
  /// Returns how much the tasks have printed to a stream that is not wanted.
  std::uint64_t left_out_bytes() const { return left_out_bytes_; }

 private:
  using TaskIndex = std::optional<std::uint32_t>;

  void on_text(const OutputPage::Text& text);
  void on_close(const OutputPage::Close& close);
  void give_out_tail(TaskIndex index);
  void read_files(const TaskRow& task, bool is_last);
  void read_file(const TaskRow& task, Stream stream, bool is_last);

  Client& client_;
  ReadOutput request_;
  LogFiles& files_;
  LogSink& sink_;
  WorkerHosts hosts_;
  std::map<TaskIndex, std::string> tails_;  ///< These wait until it is known where they end.
  std::map<TaskIndex, TaskRow> open_;       ///< These tasks run, and write to files.
  std::set<std::string> left_out_files_;
  std::uint64_t left_out_bytes_ = 0;
  std::size_t bytes_of_round_ = 0;
};

/// Returns the end of what each of the target's tasks has printed, by its index. What cannot be
/// read is described in its place.
std::map<std::optional<std::uint32_t>, std::string> read_tails(Client& client, const Target& target,
                                                               std::array<bool, 2> streams,
                                                               ReadOutput::Tail tail);

}  // namespace rota::client
