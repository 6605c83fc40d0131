#include "accounts.hpp"

#include <iomanip>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace rota::plugin {
namespace {

/// So many groups are remembered, which fit in the room that a plugin's state may take.
constexpr std::size_t most_groups = 3000;
/// Each run time moves its group's mean by this much of the difference.
constexpr double pace_of_the_mean = 0.2;

}  // namespace

Accounts::Accounts(Weights weights, Duration half_life)
    : weights_(std::move(weights)), decay_per_s_(std::log(2.0) / seconds_in(half_life)) {}

double Accounts::decayed_length(Duration length) const {
  return -std::expm1(-decay_per_s_ * std::max(seconds_in(length), 0.0)) / decay_per_s_;
}

double Accounts::use_at(const Account& account, Time time) const {
  const auto length = decayed_length(time - account.counted_until);
  return account.use * (1 - decay_per_s_ * length) + account.share * length;
}

Account& Accounts::of(std::string_view group) {
  const auto [entry, is_new] = accounts_.try_emplace(id_of(group));
  auto& account = entry->second;
  if (is_new) account = {.group = std::string{group}, .weight = weights_.of(group)};
  if (account.counted_until != now_) account.use = use_at(account, now_);
  account.counted_until = now_;
  return account;
}

Account& Accounts::change(const Pass& pass, const JobInfo& job, Time time, int sign) {
  now_ = pass.now();
  auto& account = of(job.group);
  account.tasks += sign;
  account.holding.add(shares_.size_of(job), sign);
  const auto before = std::exchange(account.share, shares_.share_of(pass, account.holding));
  const auto late = now_ - std::max(time, restored_until_);
  account.use = std::max(0.0, account.use + (account.share - before) * decayed_length(late));
  if (account.tasks > 0) {
    busy_.try_emplace(id_of(job.group), &account);
  } else {
    busy_.erase(id_of(job.group));
    account.holding = {};
    account.share = 0;
  }
  return account;
}

void Accounts::on_started(const Pass& pass, const TaskInfo& task) {
  change(pass, task.job, task.start, 1);
}

void Accounts::on_ended(const Pass& pass, const TaskEnd& end) {
  auto& usual_s = change(pass, end.task.job, end.task.start + end.run_time, -1).usual_run_s;
  if (end.outcome == Outcome::unstarted) return;
  usual_s += (seconds_in(end.run_time) - usual_s) * (usual_s > 0 ? pace_of_the_mean : 1);
}

void Accounts::advance(const Pass& pass) {
  now_ = pass.now();
  restored_until_ = std::min(restored_until_, now_);  // The clock may have been set back.
  // Workers may have come or gone.
  for (auto& [id, busy] : busy_) of(busy->group).share = shares_.share_of(pass, busy->holding);
  if (accounts_.size() > most_groups) forget_idle_groups();
}

// The idle groups with the least use go, until a quarter of the room is free.
void Accounts::forget_idle_groups() {
  std::vector<std::pair<double, Id>> idle;
  for (const auto& [id, account] : accounts_) {
    if (account.tasks == 0) idle.emplace_back(use_at(account, now_), id);
  }
  std::ranges::sort(idle);
  for (const auto& [use, id] : idle) {
    if (accounts_.size() > most_groups * 3 / 4) accounts_.erase(id);
  }
}

std::string Accounts::save() const {
  // Sorted lines make equal accounts give equal bytes.
  std::map<std::string_view, const Account*> used;
  for (const auto& [id, account] : accounts_) {
    if (account.use > 0) used.emplace(account.group, &account);
  }
  std::ostringstream text;
  text.precision(15);
  text << now_.time_since_epoch().count() << '\n';
  for (const auto& [group, account] : used)
    text << std::quoted(group) << ' ' << use_at(*account, now_) << ' ' << account->usual_run_s
         << '\n';
  return text.str();
}

void Accounts::restore(std::string_view state) {
  std::istringstream text{std::string{state}};
  Duration::rep saved = 0;
  if (!(text >> saved)) throw std::runtime_error("it has no time");
  now_ = restored_until_ = Time{Duration{saved}};
  for (std::string group; text >> std::quoted(group);) {
    auto& account = of(group);
    if (!(text >> account.use >> account.usual_run_s) || account.use < 0 || account.usual_run_s < 0)
      throw std::runtime_error("a group has no use");
  }
}

}  // namespace rota::plugin
