#include "core/resource/news.hpp"

#include <algorithm>

namespace rota::resource {

// The first of the `placements_` counts those that were committed, and the refusals follow it.
void News::refuse(const Refused& refusal) {
  ++placements_.at(raw(refusal.why) + 1U);
  tell_policy(refusal);
}

void News::count_start(StartKind kind) {
  ++placements_[0];
  ++starts_[raw(kind)];
}

std::uint64_t News::ask_for_receipt() {
  if (changes_.receipt == 0) changes_.receipt = ++receipts_asked_;
  return changes_.receipt;
}

void News::set_yielding(bool is_yielding) {
  // A batch that asks for a receipt is sent even if it has no event.
  if (std::exchange(is_yielding_, is_yielding) != is_yielding) ask_for_receipt();
}

void News::send_changes(std::uint64_t warnings, TimePoint now, Outbox& out) {
  if (changes_.events.empty() && changes_.receipt == 0) return;
  changes_.is_yielding = is_yielding_;
  changes_.since = std::min(changes_.since, now);
  changes_.warnings = warnings;
  out.send(Role::policy, std::exchange(changes_, {}));
}

void News::hold_back_changes(TimePoint now) {
  if (!changes_.events.empty()) changes_.since = std::min(changes_.since, now);
}

void News::send_progress(Outbox& out) {
  const bool is_empty = progress_.joined.empty() && progress_.started.empty() &&
                        progress_.output.empty() && progress_.ended.empty() &&
                        progress_.left.empty() && progress_.resized.empty() &&
                        !progress_.recovered && !progress_.borrowers && !progress_.parent_wait;
  if (!is_empty) out.send(Role::queue, std::exchange(progress_, {}));
}

void News::give_counts(Activity& to) {
  to.account.costs.add(std::exchange(slice_costs_, {}));
  add_sums(to.starts, std::exchange(starts_, {}));
  add_sums(to.placements, std::exchange(placements_, {}));
}

}  // namespace rota::resource
