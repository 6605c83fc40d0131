#include "daemon/report/chart.hpp"

#include <span>

namespace rota::daemon {
namespace {

/// Adds a bar with its job's name, and drops the earliest bar if there are too many.
void add_bar(Chart& chart, Chart::Bar bar, const std::string& name) {
  if (chart.names.empty() || chart.names.back() != name) chart.names.push_back(name);
  bar.name = static_cast<std::uint32_t>(chart.names.size() - 1);
  chart.bars.push_back(std::move(bar));
  if (chart.bars.size() <= Chart::most_bars) return;
  chart.bars.pop_front();
  ++chart.left_out;
  while (!chart.gpu_uses.empty() && chart.gpu_uses.front().bar < chart.left_out)
    chart.gpu_uses.pop_front();
}

void add_gpu_to_last_bar(Chart& chart, std::uint32_t gpu) {
  chart.gpu_uses.push_back({.bar = chart.left_out + chart.bars.size() - 1, .gpu = gpu});
}

Chart::Worker chart_worker_of(const WorkerInfo& info) {
  Chart::Worker worker{.name = info.name,
                       .cpus_milli = info.capacity.cpus_milli,
                       .gpus_milli = info.capacity.gpus_milli};
  worker.gpus.assign(info.slice_gpus.begin(), info.slice_gpus.end());
  for (std::uint32_t id = 0; !info.is_slice && id < info.capacity.gpus_milli / whole; ++id)
    worker.gpus.push_back(id);
  return worker;
}

/// Records that a task waited from `from` until `to`, which is `endless` if it still waits.
void add_wait(Chart& chart, Duration from, Duration to) {
  if (to <= std::max(from, chart.from)) return;
  ++chart.queue_changes[std::max(from, chart.from)];
  if (to != endless) --chart.queue_changes[to];
}

/// Narrows the chart to the time in which anything happened and from which no bar is missing.
void fit_span(Chart& chart) {
  auto first = chart.queue_changes.empty() ? endless : chart.queue_changes.begin()->first;
  auto last = chart.queue_changes.empty() ? Duration{} : chart.queue_changes.rbegin()->first;
  if (chart.left_out > 0) first = endless;
  for (const auto& bar : chart.bars) {
    first = std::min(first, bar.start);
    last = std::max(last, bar.end + bar.output_time);
  }
  std::int64_t waiting = 0;
  for (const auto& change : chart.queue_changes) waiting += change.second;
  if (chart.to == endless || (waiting == 0 && first != endless)) chart.to = last;
  chart.from = first == endless ? chart.to : std::max(first, chart.from);
  while (chart.queue_changes.size() > 1 &&
         std::next(chart.queue_changes.begin())->first <= chart.from) {
    const auto early = chart.queue_changes.extract(chart.queue_changes.begin());
    chart.queue_changes.begin()->second += early.mapped();
  }
}

Chart::Fate fate_of(const std::optional<RecordedResult>& result) {
  if (!result) return Chart::Fate::running;
  if (result->succeeded()) return Chart::Fate::completed;
  if (result->outcome == Outcome::timeout) return Chart::Fate::timeout;
  return result->is_failure() ? Chart::Fate::failed : Chart::Fate::stopped;
}

Chart::Fate fate_of(const sim::Schedule::Task& task, Duration runtime, Duration limit) {
  if (task.end == endless) return Chart::Fate::running;
  if (task.end - task.start < std::min(runtime, limit)) return Chart::Fate::stopped;
  return runtime > limit ? Chart::Fate::timeout : Chart::Fate::completed;
}

}  // namespace

Chart chart_of_replay(const sim::Workload& workload, const sim::Replayed& replayed,
                      const std::string& label) {
  const auto& schedule = replayed.schedule;
  Chart chart{.label = label, .to = schedule.until, .account = {.costs = replayed.costs}};
  for (const auto& worker : workload.workers) chart.workers.push_back(chart_worker_of(worker));
  auto task = schedule.tasks.begin();
  for (const auto& job : workload.jobs) {
    const auto& request = job.options->request;
    const auto& indices = job.options->indices;
    for (Position position = 0; position < indices.tasks(); ++position, ++task) {
      if (job.submit <= schedule.until) add_wait(chart, job.submit, task->start);
      if (task->start == endless) continue;
      ++chart.account.tasks;
      const auto index = indices.index_at(position);
      const auto seats = std::span{schedule.seats}.subspan(task->first_seat, task->seats);
      for (const auto& seat : seats) {
        // A task has a seat for each of its GPUs, but only one bar on each worker.
        if (&seat != seats.data() && seat.worker == (&seat - 1)->worker) {
          add_gpu_to_last_bar(chart, seat.gpu);
          continue;
        }
        add_bar(chart,
                {.id = index ? job.name + "_" + std::to_string(*index) : job.name,
                 .worker = seat.worker,
                 .start = task->start,
                 .end = std::min(task->end, schedule.until),
                 .wait = task->start - job.submit,
                 .cpus_milli = request.each.cpus_milli,
                 .gpus_milli = request.each.gpus_milli,
                 .fate = fate_of(*task, job.runtime_of(position), request.limit),
                 .backfilled = task->backfilled},
                "");
        if (seat.gpu != sim::Schedule::Seat::no_gpu) add_gpu_to_last_bar(chart, seat.gpu);
      }
    }
  }
  fit_span(chart);
  chart.overhead_notes = {
      "This is the real time that the replay's queue, policy and resource actors took. A replay "
      "has no journal, sends no message and starts no process, so it has no execution or "
      "framework term."};
  return chart;
}

LiveChart::LiveChart(const WorkerList& workers, WallTime from, WallTime now)
    : chart_{.is_live = true, .from = from.time_since_epoch(), .to = now.time_since_epoch()} {
  for (const auto& row : workers.rows) {
    const auto place = place_of_worker(row.info.name);
    chart_.workers[place] = chart_worker_of(row.info);
  }
}

std::uint32_t LiveChart::place_of_worker(const std::string& name) {
  const auto [entry, is_new] =
      workers_.try_emplace(name, static_cast<std::uint32_t>(chart_.workers.size()));
  if (is_new) chart_.workers.push_back({name});
  return entry->second;
}

void LiveChart::add(const TaskRow& task) {
  auto waiting_since = task.submitted.time_since_epoch();
  if (waiting_since > chart_.to && task.attempts.empty()) return;
  for (const auto& attempt : task.attempts) {
    const auto start = attempt.start.time_since_epoch();
    const auto end =
        std::max(start, attempt.result ? attempt.result->end.time_since_epoch() : chart_.to);
    add_wait(chart_, waiting_since, start);
    const auto wait = std::max(start - waiting_since, Duration{});
    waiting_since = end;
    // An attempt that ran in a child lies within that child's own bar.
    if (end < chart_.from || !attempt.instance.empty()) continue;
    const auto staged =
        attempt.result && attempt.result->staged ? *attempt.result->staged : Staged{};
    const auto vacated = std::max(start, end - staged.output_time);
    for (std::size_t rank = 0; rank < attempt.workers.size(); ++rank) {
      add_bar(chart_,
              {.id = task.id.text(),
               .worker = place_of_worker(attempt.workers[rank]),
               .start = start,
               .end = vacated,
               .wait = wait,
               .cpus_milli = attempt.request.each.cpus_milli,
               .gpus_milli = attempt.request.each.gpus_milli,
               .fate = fate_of(attempt.result),
               .backfilled = attempt.backfilled,
               .input_time = staged.input_time,
               .output_time = end - vacated,
               .fetched_bytes = staged.fetched_bytes,
               .cached_bytes = staged.cached_bytes,
               .sent_bytes = staged.sent_bytes},
              task.name);
      for (const auto gpu : attempt.parts.at(rank).gpus) add_gpu_to_last_bar(chart_, gpu);
    }
  }
  if (task.state != State::running)
    add_wait(chart_, waiting_since, task.end ? task.end->time_since_epoch() : endless);
}

Chart LiveChart::finish(bool is_running) {
  if (!is_running) chart_.to = endless;
  fit_span(chart_);
  return std::move(chart_);
}

}  // namespace rota::daemon
