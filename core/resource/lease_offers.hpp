#pragma once

#include <vector>

#include "core/resource/news.hpp"
#include "core/resource/ready_tasks.hpp"

namespace rota::resource {

/// Shows the elastic children's requests for leases to the policy, as jobs.
/// Invariant: the offers stay as they are until the policy has had a pass over them.
class LeaseOffers {
 public:
  struct Wish {
    InstanceId child{};
    JobId child_job{};
    Request request;
    std::int64_t count = 0;
    bool is_in_share = false;  ///< It goes before the parent's own jobs.
    bool is_favoured = false;

    bool operator==(const Wish&) const = default;
  };

  LeaseOffers(ReadyTasks& ready, News& news) : ready_(ready), news_(news) {}

  /// Offers the wishes in that order, in place of the earlier ones, unless it is too soon.
  void update(std::vector<Wish> wishes, TimePoint now);
  /// Returns null if the request has been withdrawn.
  const Wish* find(JobId request) const;
  bool empty() const { return offered_.empty(); }
  /// Says whether the policy has yet to hear of all that is owed, and so might lend that room.
  bool is_a_share_missing() const { return is_a_share_missing_; }

 private:
  bool are_on_offer(const std::vector<Wish>& wishes) const;
  void offer(std::vector<Wish> wishes, TimePoint now);

  ReadyTasks& ready_;
  News& news_;
  std::vector<std::pair<JobId, Wish>> offered_;
  std::uint64_t last_request_ = 0;
  std::uint64_t receipt_ = 0;
  bool is_a_share_missing_ = false;
};

}  // namespace rota::resource
