#pragma once

#include "actors/files/input_lister.hpp"
#include "actors/files/pending_outputs.hpp"
#include "actors/files/thread_pool.hpp"
#include "core/messages/message.hpp"
#include "os/folder.hpp"
#include "transport/router.hpp"

namespace rota::actors {

/// Reads inputs and writes outputs for the workers, on threads of its own. It keeps no state
/// between the requests of a reader, and no thread waits for a worker, so a frozen worker holds up
/// no other. The root's server serves the workers of the whole tree, and that of a child only
/// looks for inputs. Each also serves its own instance's clients with the stored values of calls.
///
/// Invariant: an output gets its final name only after the resource actor has confirmed that its
/// attempt still counts.
class FileServer {
 public:
  FileServer(transport::Router& router, const os::Folder& folder, std::string path);
  FileServer(const FileServer&) = delete;
  FileServer& operator=(const FileServer&) = delete;
  ~FileServer() { finish(); }

  /// Tells the workers to ask again whose attempts no child has confirmed. Call it now and then.
  void give_up_on_old_checks();
  /// Ends the server's threads. It posts no message after this.
  void finish();

 private:
  struct Transfer {
    std::shared_ptr<PendingOutputs> outputs;
    Address client;
    Duration last_heard{};
  };
  /// Describes an upload whose files are durable, and whose attempt has been confirmed.
  struct CompleteUpload {
    Caller caller;
    std::uint64_t transfer = 0;
    std::shared_ptr<PendingOutputs> outputs;
  };
  /// Counts a request's bytes in `load_bytes_` until its last copy is destroyed.
  using Load = std::shared_ptr<void>;
  using OnConfirmed = std::function<void(const CheckAttempt&)>;

  struct PendingCheck {
    Caller caller;
    AttemptRef attempt;
    OnConfirmed then;
    Duration asked_at{};
  };

  void on_message(Envelope& envelope);
  /// Returns null if the server has too much to do already.
  Load try_to_add_load(std::int64_t bytes);
  void reply(const Caller& caller, Message message);
  /// Posts the work, and returns whether the pool has taken it. If the work throws, the caller gets
  /// what `describe_failure` makes of the current exception.
  bool try_to_post(ThreadPool& pool, const Caller& caller, std::function<void()> work,
                   Message (*describe_failure)());
  /// Runs the work for a worker's request. The work replies, or throws what is to be replied.
  void run_on(ThreadPool& pool, const Caller& caller, std::function<void()> work);
  /// Answers a client's request about stored values. Unlike a worker, a client gets a `Failure`.
  void serve_client(const Caller& caller, std::function<Message()> answer);

  void on_find(const Caller& caller, FindInputs& request);
  InputsFound find(const FindInputs& request) const;
  void on_list(const Caller& caller, ListInputs& request);
  void on_fetch(const Caller& caller, Fetch& request);
  void on_upload(const Caller& caller, Upload& step);
  void on_await_ranks(const Caller& caller, const AttemptRef& attempt);
  void apply_upload_step(const Caller& caller, const Upload& step);
  std::shared_ptr<PendingOutputs> pending_outputs_for(const Caller& caller, const Upload& step);
  void drop_transfers(const std::function<bool(std::uint64_t, const Transfer&)>& is_over);
  /// Asks the resource actor whether the attempt still counts. If it does, `then` is called.
  /// Otherwise the caller is told to ask again.
  void when_confirmed(const Caller& caller, const AttemptRef& attempt, OnConfirmed then);
  void on_attempt_checked(const CheckAttempt& answer);
  void put_in_place();

  transport::Router& router_;
  Path links_folder_;  ///< This folder has a link to each unfinished output.
  Path values_folder_;
  std::string path_;
  std::mutex placing_mutex_;
  OutputOwners owners_;  ///< `placing_mutex_` guards it.
  LogDeliveries logs_;
  std::stop_source stop_source_;
  SavedOutputs saved_outputs_{links_folder_ / "saved"};  ///< `placing_mutex_` guards changes.
  InputLister input_lister_{saved_outputs_};
  std::atomic<std::int64_t> load_bytes_ = 0;

  std::mutex mutex_;  ///< It guards the four members below.
  std::map<std::uint64_t, Transfer> transfers_;
  std::map<std::uint64_t, PendingCheck> pending_checks_;
  std::uint64_t last_check_ = 0;
  std::vector<CompleteUpload> complete_uploads_;

  // Listing has its own threads, so that reading a large file for its digest delays no transfer.
  ThreadPool listing_threads_{4};
  ThreadPool transfer_threads_{8};
  // There is one such thread, so that outputs appear in the order in which they were confirmed.
  ThreadPool renaming_thread_{1};
};

}  // namespace rota::actors
