#pragma once

#include "actors/journal/store.hpp"
#include "os/folder.hpp"

namespace rota::actors {

/// Finds the ended jobs that a `rota purge` names, a short page at a time. The queue then decides
/// which of them may go, and `erase_jobs` erases those.
class PurgeSearch {
 public:
  PurgeSearch(Store& store, const os::Folder& folder) : store_(store), folder_(folder) {}

  /// Fills the lookup with the next page. A page may be empty although more follow.
  void find(const Purge& request, Lookup& lookup);
  void on_client_gone(const Address& client) { searches_.erase(client); }

 private:
  /// This is what one client's purge has worked out for its later pages.
  struct Search {
    JobId first_kept{};
    TaskId old_until;  ///< That job's tasks before that one all ended early enough.
  };
  enum class Age : std::uint8_t { old, recent, unknown };

  /// Reads on through the job's ends, as far as `effort` lasts.
  Age age_of(const Store::JobRow& job, WallTime ended_before, Search& search, std::int64_t& effort);
  Lookup::Purgeable describe(const Store::JobRow& job, const Purge& request) const;

  Store& store_;
  const os::Folder& folder_;
  std::map<Address, Search> searches_;
};

}  // namespace rota::actors
