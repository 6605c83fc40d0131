#pragma once

#include "actors/files/input_lister.hpp"
#include "actors/files/line.hpp"
#include "actors/files/pending_outputs.hpp"
#include "actors/files/thread_pool.hpp"
#include "actors/tree/records.hpp"
#include "transport/router.hpp"

namespace rota::actors {

/// Reads inputs and writes outputs for the workers, on threads of its own. It keeps nothing for a
/// reader and no thread for anybody, so a worker that freezes holds up no other.
class FileServer {
 public:
  /// `birth` is null unless the instance is a child.
  FileServer(transport::Router& router, const os::Folder& folder, std::string path,
             const ChildInfo* birth);
  FileServer(const FileServer&) = delete;
  FileServer& operator=(const FileServer&) = delete;
  ~FileServer() { finish(); }

  /// It posts nothing after this.
  void finish();

 private:
  struct Transfer {
    std::shared_ptr<PendingOutputs> drafts;
    Address client;
    Duration last_heard{};
  };
  struct Arrived {
    Caller caller;
    std::uint64_t transfer = 0;
    std::shared_ptr<PendingOutputs> drafts;
  };
  /// Counts a request's bytes for as long as it lives. Null if the depot has too many.
  using Load = std::shared_ptr<void>;
  using OnVouched = std::function<void(const CheckAttempt&)>;

  void on_message(Envelope& envelope);
  Load take_load(std::int64_t bytes);
  bool is_home(const std::string& path) const { return path.empty() || path == path_ || !parent_; }
  void reply(const Caller& caller, Message message);
  /// The work replies, or throws.
  void assign(ThreadPool& crew, const Caller& caller, std::function<void()> work);
  void forward(const Caller& caller, Message request, Load load = {});

  void on_find(const Caller& caller, FindInputs& request);
  InputsFound find(const FindInputs& request) const;
  void on_fetch(const Caller& caller, Fetch& request);
  void on_upload(const Caller& caller, Upload& step);
  void on_await_ranks(const Caller& caller, const AttemptRef& warrant);
  void take_step(const Caller& caller, const Upload& step);
  std::shared_ptr<PendingOutputs> drafts_for(const Caller& caller, const Upload& step);
  void drop_transfers(const std::function<bool(std::uint64_t, const Transfer&)>& is_over);
  /// Calls `then` if the resource actor vouches for it, and otherwise has the caller ask again.
  void when_vouched(const Caller& caller, const AttemptRef& warrant, OnVouched then);
  void on_vouch(const CheckAttempt& answer);
  void put_in_place();

  transport::Router& router_;
  Path ledger_;
  std::string path_;
  std::mutex placing_mutex_;
  OutputOwners owners_;  ///< Under that mutex.
  LogDeliveries logs_;
  ChildId self_;
  Leash leash_;
  InputLister input_lister_;
  std::atomic<std::int64_t> load_bytes_ = 0;

  std::mutex mutex_;
  std::map<std::uint64_t, Transfer> transfers_;
  std::map<std::uint64_t, std::pair<Caller, OnVouched>> unvouched_;
  std::uint64_t last_vouch_ = 0;
  std::vector<Arrived> arrived_;

  std::optional<DepotLine> parent_;
  // Apart, so that reading a large file for its digest delays no transfer.
  ThreadPool listers_{4};
  ThreadPool porters_{8};
  ThreadPool renamer_{
      1};  ///< One, so that outputs appear in the order in which they were vouched for.
};

}  // namespace rota::actors
