#pragma once

#include "actors/files/contents.hpp"

namespace rota::actors {

/// Adds the logs of staged tasks to their files, each exactly once, however often it is sent.
///
/// Before it adds a log, it makes a *receipt*: a link that says where the log begins. A log that
/// has a receipt is whole, because a failure takes both back and `recover` completes it after a
/// crash.
class LogDeliveries {
 public:
  explicit LogDeliveries(Path folder) : folder_(std::move(folder)) {}

  /// The draft is durable, and is in the log's folder. For one thread at a time.
  void deliver(std::uint64_t id, const Path& draft, const OutputFile& log) const;
  /// The log's worker will not send it again.
  void forget(std::uint64_t id) const;
  /// At a start, while the drafts of the process that was killed are still there.
  void recover() const;

 private:
  Path receipt_of(std::uint64_t id) const;

  Path folder_;
};

}  // namespace rota::actors
