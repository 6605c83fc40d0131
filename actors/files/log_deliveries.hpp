#pragma once

#include "actors/files/contents.hpp"

namespace rota::actors {

/// Adds the logs of staged tasks to their files, each exactly once, however often it is sent.
///
/// Before it adds a log, it makes a *receipt*, which is a symbolic link whose text says where in
/// its file the log begins.
/// Invariant: a log that has a receipt is whole. A failure takes back both the log and the receipt,
/// and after a crash `recover` completes the log.
class LogDeliveries {
 public:
  explicit LogDeliveries(Path folder) : folder_(std::move(folder)) {}

  /// Adds the content of `partial`, which must be durable and lie in the log's folder. Only one
  /// thread at a time may call it.
  void deliver(std::uint64_t id, const Path& partial, const OutputFile& log) const;
  /// Removes the receipt, because the log's worker will not send it again.
  void forget(std::uint64_t id) const;
  /// Completes the logs that a crash has cut short. It must run before the leftover partial files
  /// are removed.
  void recover() const;

 private:
  Path receipt_of(std::uint64_t id) const;

  Path folder_;
};

}  // namespace rota::actors
