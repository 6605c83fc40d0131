#pragma once

#include <deque>
#include <future>

#include "actors/files/contents.hpp"
#include "actors/files/line.hpp"
#include "core/model/activity.hpp"

namespace rota::actors {

void count_moved(Moved what, std::int64_t amount = 1);

/// Takes the step again after each break, a few times, and returns the setback at which it gave up.
/// It tells the step whether an earlier try has broken. A `DiskShortage` passes through it.
std::optional<TransferFailure> persist(const Leash& leash, const std::function<void(bool)>& step);

/// Carries one task's files to or from the depot, and waits as it does. It throws trouble, or
/// `Leash::Pulled`.
class FileClient {
 public:
  /// A file that is to be fetched.
  struct Wanted {
    Path source;
    const FileEntry* entry = nullptr;
    Path destination;
  };

  FileClient(DepotLine& line, std::string home, const Leash& leash)
      : line_(line), home_(std::move(home)), leash_(leash) {}
  FileClient(const FileClient&) = delete;
  FileClient& operator=(const FileClient&) = delete;
  ~FileClient();

  InputList list(const std::vector<TaskFile>& inputs, bool afresh);
  /// Calls `on_whole` for each file once it has been checked, while it is still open.
  void fetch(const std::vector<Wanted>& files,
             const std::function<void(const Wanted&, const os::Fd&)>& on_whole);
  /// Takes a first step that lists the outputs, and the top of each. Returns the bytes sent, once
  /// all are in place.
  std::int64_t deliver(Upload step, const std::vector<Path>& sources, AttemptId attempt);
  /// Returns once the attempt's other ranks have succeeded. Throws `refused` trouble if one fails.
  void await_other_ranks(AttemptId attempt);
  /// Lets the depot forget that it has had those logs. It does not wait, and never throws.
  void settle_logs(std::vector<std::uint64_t> ids);

  /// Sleeps, unless the leash is pulled.
  static void pause(Duration length, const Leash& leash);

 private:
  /// A request under way. It is made again if the depot is busy, so that it need not be kept.
  struct Errand {
    std::function<Message()> make;
    std::uint64_t number = 0;
    std::future<Message> reply;
  };

  void send(std::function<Message()> make);
  void transmit(Errand& errand);
  /// The reply to the oldest.
  template <class Reply>
  Reply receive();

  DepotLine& line_;
  std::string home_;
  const Leash& leash_;
  std::deque<Errand> under_way_;
  std::optional<std::uint64_t> open_transfer_;
};

}  // namespace rota::actors
