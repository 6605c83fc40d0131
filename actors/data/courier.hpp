#pragma once

#include <deque>
#include <future>

#include "actors/data/contents.hpp"
#include "actors/data/line.hpp"
#include "core/overhead/activity.hpp"

namespace rota {

void count_moved(Moved what, std::int64_t amount = 1);

/// Carries one task's files to or from the depot, and waits as it does. It throws trouble, or
/// `Leash::Pulled`.
class Courier {
 public:
  /// A file that is to be fetched.
  struct Wanted {
    Path source;
    const FileEntry* entry = nullptr;
    Path destination;
  };

  Courier(DepotLine& line, std::string home, const Leash& leash)
      : line_(line), home_(std::move(home)), leash_(leash) {}
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;
  ~Courier();

  InputList list(const std::vector<StagedFile>& inputs, bool afresh);
  /// Calls `on_whole` for each file once it has been checked, while it is still open.
  void fetch(const std::vector<Wanted>& files,
             const std::function<void(const Wanted&, const Fd&)>& on_whole);
  /// `sources` has the top of each output. Returns the bytes sent, once all are in place.
  std::int64_t deliver(std::vector<Upload::Output> outputs, const std::vector<Path>& sources,
                       std::uint32_t umask, AttemptId attempt);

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

}  // namespace rota
