#include "core/resource/lease_offers.hpp"

#include <algorithm>
#include <limits>

#include "core/model/assert.hpp"

namespace rota::resource {
namespace {

/// A request within a share goes before every job. One that borrows has the usual priority, and is
/// younger than the jobs that wait, so it gets only room that they leave idle.
constexpr std::int32_t priority_of_a_share = std::numeric_limits<std::int32_t>::max();

}  // namespace

void LeaseOffers::update(std::vector<Wish> wishes, TimePoint now) {
  is_a_share_missing_ = false;
  if (are_on_offer(wishes)) return;
  if (news_.has_receipt(receipt_)) {
    offer(std::move(wishes), now);
  } else {
    is_a_share_missing_ = std::ranges::any_of(wishes, &Wish::is_in_share);
  }
}

const LeaseOffers::Wish* LeaseOffers::find(JobId request) const {
  const auto found = std::ranges::find(offered_, request, &std::pair<JobId, Wish>::first);
  return found == offered_.end() ? nullptr : &found->second;
}

bool LeaseOffers::are_on_offer(const std::vector<Wish>& wishes) const {
  auto wish = wishes.begin();
  for (auto [id, left] : offered_) {
    left.count = not_null(ready_.find(id)).tasks().size();
    if (left.count > 0 && (wish == wishes.end() || *wish++ != left)) return false;
  }
  return wish == wishes.end();
}

void LeaseOffers::offer(std::vector<Wish> wishes, TimePoint now) {
  LeaseRequests news;
  for (const auto& [id, wish] : std::exchange(offered_, {})) {
    ready_.retire(id);
    news.withdrawn.push_back(id);
  }
  for (auto& wish : wishes) {
    const auto id = lease_request_id(wish.child_job, ++last_request_);
    const auto priority = wish.is_in_share ? priority_of_a_share : 0;
    JobOptions options{.request = wish.request, .priority = priority};
    options.indices.append(1, 1, static_cast<std::uint32_t>(wish.count));
    Offer::Job job{.id = id,
                   .program = Program{.options = share(std::move(options))},
                   .tasks = {0, static_cast<Position>(wish.count)}};
    ready_.add(job, /*serial=*/0);
    news.added.push_back({.id = id,
                          .priority = priority,
                          .submitted = now,
                          .request = wish.request,
                          .may_be_successor = false,
                          .tasks = std::move(job.tasks)});
    offered_.emplace_back(id, std::move(wish));
  }
  news_.tell_policy(std::move(news));
  receipt_ = news_.ask_for_receipt();
}

}  // namespace rota::resource
