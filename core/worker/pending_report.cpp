#include "core/worker/pending_report.hpp"

#include <utility>

namespace rota::worker {
namespace {

/// News that frees no resources waits this long, so that more news can share its report.
constexpr Duration report_delay = std::chrono::milliseconds{25};
constexpr Duration use_report_delay = std::chrono::milliseconds{500};
constexpr std::size_t large_report_bytes = std::size_t{1} << 20U;
/// Whoever tells a worker to leave often signals its keepers and tasks too, and they may react
/// first. So the report of a lost task waits this long, in case the worker's own signal is on its
/// way.
constexpr Duration loss_report_delay = std::chrono::milliseconds{250};

}  // namespace

void PendingReport::add_vacated(AttemptId attempt, TimePoint now) {
  report_.vacated.push_back(attempt);
  send_by(now);
}

void PendingReport::add_returned(AttemptId attempt, TimePoint now) {
  report_.returned.push_back(attempt);
  send_by(now);
}

void PendingReport::add_input_wanted(const InputWanted& wanted, TimePoint now) {
  report_.wants.push_back(wanted);
  send_by(now);
}

void PendingReport::add_use(AttemptId attempt, TaskUse use, TimePoint now) {
  report_.uses[attempt] = use;
  send_by(now + use_report_delay);
}

void PendingReport::add_output(OutputBuffer& output, TimePoint now) {
  const auto bytes = output.send(report_.output);
  if (bytes == 0) return;
  output_bytes_ += bytes;
  send_by(output_bytes_ < large_report_bytes ? now + report_delay : now);
}

void PendingReport::add_exit(Report::Exit exit, bool is_urgent, TimePoint now) {
  if (exit.result.outcome == Outcome::lost) {
    send_by(now + loss_report_delay);
  } else {
    send_by(is_urgent ? now : now + report_delay);
  }
  report_.exits.push_back(std::move(exit));
}

void PendingReport::add_given_back(AttemptId lease, const Slice& slice, TimePoint now) {
  report_.given_back.emplace_back(lease, slice);
  send_by(now);
}

void PendingReport::add_granted(const Slice& slice, TimePoint now) {
  if (!report_.granted) report_.granted.emplace();
  report_.granted->add(slice, 1);
  send_by(now);
}

void PendingReport::add_policy_result(Result result, TimePoint now) {
  report_.policy_result = std::move(result);
  send_by(now);
}

void PendingReport::add_costs(const Costs& costs) {
  if (!costs_) costs_.emplace();
  costs_->add(costs);
}

void PendingReport::add_cache_news(const CacheNews& news, TimePoint now) {
  if (!whole_cache_) whole_cache_ = CacheNews{.is_all = true};
  if (!report_.cache) report_.cache.emplace();
  report_.cache->bytes = whole_cache_->bytes = news.bytes;
  for (const auto& [key, bytes] : news.inputs) {
    report_.cache->inputs[key] = bytes;
    if (bytes > 0) {
      whole_cache_->inputs[key] = bytes;
    } else {
      whole_cache_->inputs.erase(key);
    }
  }
  send_by(now + report_delay);
}

void PendingReport::add_whole_cache(TimePoint now) {
  if (!whole_cache_) return;
  report_.cache = whole_cache_;
  send_by(now);
}

void PendingReport::count_losses_as_stopped() {
  for (auto& exit : report_.exits) count_as_stopped(exit.result);
}

Report PendingReport::take(TimePoint next_due) {
  output_bytes_ = 0;
  due_ = next_due;
  if (const auto costs = std::exchange(costs_, std::nullopt)) report_.costs = share(*costs);
  return std::exchange(report_, {});
}

}  // namespace rota::worker
