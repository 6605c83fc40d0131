#include "actors/metrics/accountant.hpp"

#include "os/files.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

using namespace std::chrono_literals;

/// A client waits this long for the figures of a process that is frozen or cut off.
constexpr Duration longest_wait = 1s;
constexpr Duration save_delay = 5s;
constexpr Duration idle_save_delay = 10min;
/// An attempt that seems to run may be on its way to its worker or back, which is overhead and not
/// compute. So this much of its time counts only once its result says how long it really ran.
constexpr Duration uncertain_start = 2s;
/// The file has a format of its own, apart from the journal's.
constexpr int accounts_format = 1;

std::optional<overhead::CostHistory> read_history(const Path& file) {
  auto stored = transport::try_decode<std::pair<int, overhead::CostHistory>>(
      os::try_read_file(file).value_or(""));
  if (!stored || stored->first != accounts_format) return std::nullopt;
  stored->second.move_by(-os::read_wall_clock().lead);
  return std::move(stored->second);
}

TimePoint start_of(Duration span, TimePoint now) {
  return span == endless ? TimePoint::min() : now - span;
}

}  // namespace

Accounts stored_accounts(const Path& file, Duration span) {
  return {share(read_history(file)
                    .value_or(overhead::CostHistory{})
                    .since(start_of(span, os::steady_now()), os::read_wall_clock())),
          share(Activity{})};
}

Accountant::Accountant(Path file) : file_(std::move(file)) {
  if (auto stored = read_history(file_)) {
    history_ = std::move(*stored);
  } else if (std::error_code error; exists(file_, error)) {
    load_problem_ = file_.string() + " cannot be read, so the overhead is counted from now on";
  }
  history_.resume(os::steady_now());
}

Accountant::~Accountant() {
  add_activity(os::take_activity(), os::steady_now());
  save();
}

void Accountant::on_message(Envelope& envelope, TimePoint now, Outbox& /*out*/) {
  handle_as<Role::metrics>(
      envelope.message,  //
      [&](const GetAccounts& request) { on_get_accounts(envelope.caller(), request, now); },
      [&](const Usage& usage) { on_usage(envelope.from, usage, now); },
      [&](const Disconnected& event) { rounds_answered_.erase(event.peer); });
}

void Accountant::on_get_accounts(const Caller& caller, const GetAccounts& request, TimePoint now) {
  questions_.push_back({.caller = caller,
                        .span = request.span,
                        .round = round_ + 1,
                        .deadline = now + longest_wait});
}

void Accountant::on_usage(const Address& from, const Usage& usage, TimePoint now) {
  // A process that is new has nothing to report from before the present round.
  auto& answered = rounds_answered_.try_emplace(from, round_).first->second;
  answered = std::max(answered, usage.round);
  if (!usage.activity) return;
  if (from.role == Role::worker) {
    // A worker is trusted only for its own costs and transfers.
    add_activity({.account = {usage.activity->account.costs}, .traffic = usage.activity->traffic},
                 now);
  } else {
    add_activity(*usage.activity, now);
  }
}

void Accountant::add_activity(const Activity& news, TimePoint now) {
  const auto counted = activity_.account.compute;
  activity_.add(news);
  std::optional<Duration> running;
  if (const auto& all = activity_.running)
    running = std::max(all->until(now) - all->attempts * uncertain_start, Duration{});
  history_.add(news.account, now, running);
  // The last epoch's counter has had the past of the tasks that ran then. Prometheus would take a
  // counter that falls for one that was reset.
  ended_compute_ += news.account.compute;
  const auto before_epoch = activity_.running ? activity_.running->before_epoch : Duration{};
  activity_.account.compute =
      std::max(counted, ended_compute_ + running.value_or(Duration{}) - before_epoch);
  save_at_ = std::min(save_at_, now + (news.account.tasks > 0 ? save_delay : idle_save_delay));
}

void Accountant::begin_round(Outbox& out) {
  ++round_;
  for (const auto& entry : rounds_answered_) out.send(entry.first, ReadMeter{round_});
}

std::uint64_t Accountant::count_behind(std::uint64_t round) const {
  return static_cast<std::uint64_t>(std::ranges::count_if(
      rounds_answered_, [&](const auto& entry) { return entry.second < round; }));
}

TimePoint Accountant::on_idle(TimePoint now, Outbox& out) {
  if (!load_problem_.empty()) out.notice(std::exchange(load_problem_, {}));
  if (!questions_.empty() && questions_.back().round > round_) begin_round(out);
  auto wake = never;
  std::erase_if(questions_, [&](const Question& question) {
    const auto silent = count_behind(question.round);
    if (silent > 0 && now < question.deadline) {
      wake = std::min(wake, question.deadline);
      return false;
    }
    const auto from = start_of(question.span, now);
    out.reply(question.caller,
              Accounts{share(history_.since(from, wall_clock_)), share(activity_), silent});
    return true;
  });
  if (now >= save_at_) save();
  return std::min(wake, save_at_);
}

void Accountant::save() {
  save_at_ = never;
  try {
    if (file_.empty()) return;
    std::pair stored{accounts_format, history_};
    stored.second.move_by(os::read_wall_clock().lead);
    os::write_file(file_, transport::encode(stored));
  } catch (const std::exception&) {
    // The journal reports a full disk, and the next task brings another try.
  }
}

}  // namespace rota::actors
