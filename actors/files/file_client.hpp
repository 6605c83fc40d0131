#pragma once

#include <condition_variable>
#include <deque>

#include "actors/files/contents.hpp"
#include "actors/files/file_connection.hpp"
#include "core/model/activity.hpp"

namespace rota::actors {

/// Adds to one of this process's counters for staging.
void count_moved(Moved what, std::int64_t amount = 1);

/// Runs the step, and runs it again after a failure that may pass: a few times if it was `broken`,
/// and any number of times if `busy`. The step is told whether an earlier try has broken. Returns
/// the failure at which it gave up. `DiskShortage` and `TransferStopped` pass through.
std::optional<TransferFailure> retry_transfer(const std::stop_token& stop,
                                              const std::function<void(bool)>& step);

/// Moves one task's files to or from the file server, and blocks while it does. Its methods throw
/// an `Error` if the transfer fails, and `TransferStopped` once a stop is requested.
class FileClient {
 public:
  /// Describes a file that is to be fetched.
  struct Wanted {
    Path source;
    const FileEntry* entry = nullptr;
    Path destination;
  };

  /// `progress`, if it is given, is set whenever the server has carried out a request.
  FileClient(FileConnection& connection, std::stop_token stop, LastProgress* progress = nullptr)
      : connection_(connection), stop_(std::move(stop)), progress_(progress) {}
  FileClient(const FileClient&) = delete;
  FileClient& operator=(const FileClient&) = delete;
  ~FileClient();

  /// Lists the files of the inputs. With `afresh`, the server trusts no digest that it remembers.
  InputList list(const std::vector<TaskFile>& inputs, std::uint64_t resume_key, bool afresh);
  /// Returns the results of those calls of the instance whose path is `at`, in the same order.
  std::vector<CallResult> results_of(const std::vector<TaskId>& calls, const std::string& at);
  /// Calls `on_whole` for each file once its digest has been checked, while it is still open.
  void fetch(const std::vector<Wanted>& files,
             const std::function<void(const Wanted&, const os::Fd&)>& on_whole);
  /// Uploads the outputs that `step` lists. `sources` has the path of each on this machine. Returns
  /// the number of bytes sent, once all the outputs are in place.
  std::int64_t deliver(Upload step, const std::vector<Path>& sources, const AttemptRef& attempt);
  /// Returns once the attempt's other ranks have succeeded. Throws a `refused` `TransferError` if
  /// one has failed.
  void await_other_ranks(const AttemptRef& attempt);
  /// Tells the server that these logs will not be sent again. It neither waits nor throws.
  void release_logs(std::vector<std::uint64_t> ids);

 private:
  /// Passes a reply from the connection's thread to the thread that waits for it.
  struct ReplySlot {
    std::mutex mutex;
    std::condition_variable_any filled;
    std::optional<Message> reply;
  };
  /// Tracks a request that is under way. If the server is busy, `make` builds the message again, so
  /// that its data need not be kept.
  struct Request {
    std::function<Message()> make;
    std::string at;
    std::uint64_t number = 0;
    std::shared_ptr<ReplySlot> slot;
  };

  void send(std::function<Message()> make, std::string at = {});
  void transmit(Request& request);
  Message await_reply(ReplySlot& slot);
  /// Waits until the oldest request has been carried out, and returns its reply.
  template <class Reply>
  Reply receive();

  FileConnection& connection_;
  std::stop_token stop_;
  LastProgress* progress_;
  std::deque<Request> under_way_;
  std::optional<std::uint64_t> open_transfer_;
};

}  // namespace rota::actors
