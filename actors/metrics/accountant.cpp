#include "actors/metrics/accountant.hpp"

#include "os/files.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

using namespace std::chrono_literals;

/// For a process that is frozen or cut off.
constexpr Duration patience = 1s;
constexpr Duration save_delay = 5s;
constexpr Duration idle_save_delay = 10min;
/// An attempt that seems to run may be on its way there or back, which is overhead and not compute.
/// So this much of it counts only once its result says how long it really ran.
constexpr Duration doubtful_start = 2s;
/// The file's own version, apart from the journal's.
constexpr int accounts_format = 1;

std::optional<overhead::CostHistory> read_chronicle(const Path& file) {
  auto stored = transport::try_decode<std::pair<int, overhead::CostHistory>>(
      os::try_read_file(file).value_or(""));
  return stored && stored->first == accounts_format ? std::optional{std::move(stored->second)}
                                                    : std::nullopt;
}

TimePoint start_of(Duration span, TimePoint now) {
  return span == endless ? TimePoint::min() : now - span;
}

}  // namespace

Accounts stored_accounts(const Path& file, Duration span) {
  return {share(read_chronicle(file)
                    .value_or(overhead::CostHistory{})
                    .since(start_of(span, os::wall_clock()))),
          share(Activity{})};
}

Accountant::Accountant(Path file) : file_(std::move(file)) {
  if (auto stored = read_chronicle(file_)) {
    chronicle_ = std::move(*stored);
  } else if (std::error_code error; exists(file_, error)) {
    load_problem_ = file_.string() + " cannot be read, so the overhead is counted from now on";
  }
  chronicle_.add({}, os::wall_clock());
  compute_at_start_ = chronicle_.compute();
}

Accountant::~Accountant() {
  take(os::take_activity(), os::wall_clock());
  save();
}

void Accountant::on_message(Envelope& envelope, TimePoint now, Outbox& /*out*/) {
  handle_as<Role::metrics>(
      envelope.message,
      [&](const Usage& usage) {
        // A newcomer has nothing from before the last round.
        auto& answered = answered_.try_emplace(envelope.from, round_).first->second;
        answered = std::max(answered, usage.round);
        if (!usage.activity) return;
        const bool is_worker = envelope.from.role == Role::worker;
        take(is_worker ? Activity{.account = {usage.activity->account.costs},
                                  .traffic = usage.activity->traffic}
                       : *usage.activity,
             now);
      },
      [&](const GetAccounts& request) {
        questions_.push_back({envelope.caller(), request.span, round_ + 1, now + patience});
      },
      [&](const Disconnected& event) { answered_.erase(event.peer); });
}

void Accountant::take(const Activity& news, TimePoint now) {
  const auto counted = activity_.account.compute;
  activity_.add(news);
  std::optional<Duration> running;
  if (const auto& all = activity_.running)
    running = std::max(all->until(now) - all->attempts * doubtful_start, Duration{});
  chronicle_.add(news.account, now, running);
  // Prometheus would take a counter that falls for one that was reset.
  activity_.account.compute = std::max(counted, chronicle_.compute() - compute_at_start_);
  save_at_ = std::min(save_at_, now + (news.account.tasks > 0 ? save_delay : idle_save_delay));
}

void Accountant::ask_round(Outbox& out) {
  ++round_;
  for (const auto& entry : answered_) out.send(entry.first, ReadMeter{round_});
}

std::uint64_t Accountant::count_behind(std::uint64_t round) const {
  return static_cast<std::uint64_t>(
      std::ranges::count_if(answered_, [&](const auto& entry) { return entry.second < round; }));
}

TimePoint Accountant::on_idle(TimePoint now, Outbox& out) {
  if (!load_problem_.empty()) out.notice(std::exchange(load_problem_, {}));
  if (!questions_.empty() && questions_.back().round > round_) ask_round(out);
  auto wake = never;
  std::erase_if(questions_, [&](const Question& question) {
    const auto silent = count_behind(question.round);
    if (silent > 0 && now < question.deadline && question.deadline <= now + patience) {
      wake = std::min(wake, question.deadline);
      return false;
    }
    const auto from = start_of(question.span, now);
    out.reply(question.caller, Accounts{share(chronicle_.since(from)), share(activity_), silent});
    return true;
  });
  if (now >= save_at_) save();
  return std::min(wake, save_at_);
}

void Accountant::save() {
  save_at_ = never;
  try {
    if (!file_.empty())
      os::write_file(file_, transport::encode(std::pair{accounts_format, chronicle_}));
  } catch (const std::exception&) {
    // The journal reports a full disk, and the next task brings another try.
  }
}

}  // namespace rota::actors
