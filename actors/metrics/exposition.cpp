#include "actors/metrics/exposition.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <cmath>
#include <map>

#include "client/workers.hpp"
#include "core/model/text.hpp"
#include "core/overhead/model.hpp"

namespace rota::actors {
namespace {

using namespace std::chrono_literals;
using prometheus::MetricType;
using SeriesLabels = std::vector<prometheus::ClientMetric::Label>;

/// Gathers the series of all the instances of a tree. Prometheus wants the series of one metric
/// together, in what it calls a family, so naming a metric again reopens its family.
class MetricWriter {
 public:
  /// Sets the label `path` of the series that follow.
  void set_path(std::string path) { path_ = std::move(path); }

  MetricWriter& counter(const char* name, const char* help) {
    return open(name, help, MetricType::Counter);
  }
  MetricWriter& gauge(const char* name, const char* help) {
    return open(name, help, MetricType::Gauge);
  }

  /// Adds a series to the family that was last opened.
  template <class Number>
  void add(Number value, const SeriesLabels& labels = {}) {
    auto& series = add_series(labels);
    series.counter.value = series.gauge.value = static_cast<double>(value);
  }

  /// Adds a histogram, and shows only its buckets from `least` to `most`.
  void histogram(const char* name, const char* help, const Histogram& from, Duration least,
                 Duration most) {
    auto& to = open(name, help, MetricType::Histogram).add_series({}).histogram;
    to.sample_sum = in_seconds(from.sum);
    for (std::size_t nth = 0; nth < from.counts.size(); ++nth) {
      to.sample_count += static_cast<std::uint64_t>(from.counts[nth]);
      if (nth == Histogram::bounds.size()) {
        to.bucket.push_back({to.sample_count, INFINITY});
      } else if (const auto bound = Histogram::bounds[nth]; bound >= least && bound <= most) {
        to.bucket.push_back({to.sample_count, in_seconds(bound)});
      }
    }
  }

  std::string text() {
    std::erase_if(families_, [](const auto& family) { return family.metric.empty(); });
    return prometheus::TextSerializer{}.Serialize(families_);
  }

 private:
  MetricWriter& open(const char* name, const char* help, MetricType type) {
    const auto [entry, is_new] = family_indices_.try_emplace(name, families_.size());
    if (is_new) families_.push_back({name, help, type, {}});
    open_family_ = entry->second;
    return *this;
  }

  prometheus::ClientMetric& add_series(const SeriesLabels& labels) {
    auto& series = families_[open_family_].metric.emplace_back();
    series.label.push_back({"path", printable(path_)});
    // Prometheus refuses a whole scrape for one byte that is not UTF-8.
    for (const auto& [name, value] : labels) series.label.push_back({name, printable(value)});
    return series;
  }

  std::vector<prometheus::MetricFamily> families_;
  std::map<std::string_view, std::size_t> family_indices_;
  std::size_t open_family_ = 0;
  std::string path_;
};

void add_status(const Status& status, MetricWriter& out) {
  const auto& settings = status.settings;

  out.gauge("rota_tasks",
            "Tasks in each state, less those that were purged. A spread task counts where it was "
            "submitted.");
  for (const auto state : all_states)
    out.add(status.tasks[state] - status.in_portions[state],
            {{"state", std::string{name_of(state)}}});
  out.gauge("rota_preset_info", "The preset in use, and its plugin.")
      .add(1, {{"preset", settings.preset}, {"plugin", settings.plugin}});
  out.gauge("rota_parameter_info", "The effective value of each parameter, as text.");
  for (const auto& [name, value] : settings.values)
    out.add(1, {{"name", name}, {"value", value.text}});
  out.gauge("rota_parameter_value",
            "The effective value of each parameter that is a number or a flag.");
  for (const auto& [name, value] : settings.values) {
    if (value.form == Value::Form::ratio) {
      out.add(static_cast<double>(value.number) / whole, {{"name", name}});
    } else if (value.form != Value::Form::text) {
      out.add(value.number, {{"name", name}});
    } else if (value.text == "all") {
      out.add(INFINITY, {{"name", name}});
    }
  }
  out.gauge("rota_plugin_replaced", "1 while fcfs stands in for a plugin that has failed.")
      .add(!settings.fault.empty());
  out.counter("rota_plugin_refusals_total", "Impossible proposals of the present plugin.")
      .add(status.refused);
  out.gauge("rota_journal_stalled", "1 while the journal cannot be written.")
      .add(!status.storage_problem.empty());
  out.counter("rota_dropped_messages_total", "Malformed, oversize or misplaced messages.")
      .add(status.dropped);
}

/// Holds a sum for each resource's name. The sums are doubles, because the bytes of many workers
/// that share a large disk overflow an integer.
using ResourceSums = std::map<std::string, double>;

void add_to(ResourceSums& sums, const Resources& resources) {
  sums["cpus"] += static_cast<double>(resources.cpus_milli);
  sums["mem"] += static_cast<double>(resources.mem_bytes);
  sums["gpus"] += static_cast<double>(resources.gpus_milli);
  sums["disk"] += static_cast<double>(resources.disk_bytes);
  for (const auto& [name, count] : resources.named) sums[name] += static_cast<double>(count);
}

/// Adds a series for each resource in `all`, even if `sums` has none of it.
void add_resources(ResourceSums sums, const ResourceSums& all, MetricWriter& out) {
  for (const auto& [name, unused] : all)
    out.add(sums[name] / (name == "cpus" || name == "gpus" ? double{whole} : 1.0),
            {{"resource", name}});
}

/// Adds a series for each of the first few workers that are not well, so that the number of series
/// does not grow with the cluster.
void add_unwell_workers(std::vector<WorkerList::Row> rows, MetricWriter& out) {
  constexpr std::size_t most_named = 100;
  std::erase_if(rows, [](const auto& worker) { return worker.state == "up" && !worker.failures; });
  std::ranges::stable_partition(rows, [](const auto& worker) { return !worker.info.drained; });
  rows.resize(std::min(rows.size(), most_named));
  for (const auto& worker : rows) {
    if (worker.failures) {
      out.gauge("rota_worker_failing",
                "Tasks that have failed in a row on a worker, while such tasks do well on others.")
          .add(worker.failures->tasks, {{"worker", worker.info.name}, {"state", worker.state}});
    }
    if (worker.state == "up" || worker.info.is_slice) continue;
    out.gauge("rota_worker_down", "1 for a worker of the root that takes no tasks.")
        .add(1, {{"worker", worker.info.name},
                 {"state", worker.state},
                 {"drained", worker.info.drained ? "yes" : "no"}});
  }
}

/// Adds a series for each amount that has a limit.
void add_amounts(const Amounts& amounts, SeriesLabels labels, MetricWriter& out) {
  labels.push_back({"resource", ""});
  for (const auto& [name, amount, unit] : {std::tuple{"cpus", amounts.cpus_milli, whole},
                                           {"mem", amounts.mem_bytes, 1},
                                           {"gpus", amounts.gpus_milli, whole}}) {
    labels.back().value = name;
    if (amount < Amounts::no_limit)
      out.add(static_cast<double>(amount) / static_cast<double>(unit), labels);
  }
}

void add_terms(const ChildSize& size, MetricWriter& out) {
  out.gauge("rota_resources_share", "What a child is sure of; mem in bytes.");
  add_amounts(size.elasticity ? size.elasticity->share : Amounts::of(size.request), {}, out);
  if (!size.elasticity) return;
  out.gauge("rota_resources_limit", "What an elastic child may have at most; mem in bytes.");
  add_amounts(size.elasticity->limit, {}, out);
}

void add_waiting(const std::map<std::string, Waiting>& by_reason, MetricWriter& out) {
  for (const auto& [reason, waiting] : by_reason) {
    out.gauge("rota_tasks_waiting",
              "Tasks that wait, by the reason that `rota why` gives for their job.")
        .add(waiting.tasks, {{"reason", reason}});
    out.gauge("rota_oldest_wait_seconds", "The time since the oldest of them was submitted.")
        .add(in_seconds(waiting.oldest), {{"reason", reason}});
  }
}

/// Adds series for the groups that are at work, and then for those that have used the most, so that
/// the number of series is bounded.
void add_groups(Groups groups, MetricWriter& out) {
  constexpr std::size_t most_named = 200;
  for (const auto& entry : groups.present) groups.use.try_emplace(entry.first);
  std::vector<std::pair<std::string, GroupUse>> named{groups.use.begin(), groups.use.end()};
  std::ranges::stable_sort(named, std::greater{}, [&](const auto& entry) {
    return std::pair{groups.present.contains(entry.first), entry.second.cpu_s};
  });
  named.resize(std::min(named.size(), most_named));
  for (const auto& [name, use] : named) {
    const prometheus::ClientMetric::Label group{"group", name};
    const auto& [held, running, waiting] = groups.present[name];
    out.counter("rota_group_cpu_seconds_total",
                "CPUs that a group's tasks have held, times seconds.")
        .add(use.cpu_s, {group});
    out.counter("rota_group_gpu_seconds_total", "The same for GPUs.").add(use.gpu_s, {group});
    out.counter("rota_group_started_tasks_total", "A group's tasks that have started.")
        .add(use.tasks, {group});
    out.counter("rota_group_wait_seconds_total", "The time that they waited for their first start.")
        .add(use.wait_s, {group});
    out.gauge("rota_group_tasks", "A group's tasks that run, and those that wait or are held.");
    out.add(running, {group, {"state", "running"}});
    out.add(waiting, {group, {"state", "waiting"}});
    out.gauge("rota_group_resources_held", "What a group's tasks hold; mem in bytes.");
    add_amounts(held, {group}, out);
  }
}

void add_workers(const WorkerList& workers, std::vector<WorkerList::Row> gone, MetricWriter& out) {
  std::map<std::string, std::int64_t> by_state{{"up", 0},          {"draining", 0},
                                               {"drained", 0},     {"leaving", 0},
                                               {"unreachable", 0}, {"gone", std::ssize(gone)}};
  ResourceSums capacity;
  ResourceSums allocated;
  ResourceSums used;
  add_to(capacity, {});
  std::int64_t cache_bytes = 0;
  for (const auto& worker : workers.rows) {
    ++by_state[worker.state];
    add_to(capacity, worker.info.capacity);
    add_to(allocated, worker.allocated);
    auto own = worker.allocated;
    own.add(worker.leased, -1);
    add_to(used, own);
    // A slice shares its machine's cache, which the root counts.
    if (!worker.info.is_slice) cache_bytes += worker.cache_bytes;
  }
  out.gauge("rota_cache_bytes", "Inputs that the workers have cached.").add(cache_bytes);
  out.gauge("rota_workers", "Workers in each state.");
  for (const auto& [state, count] : by_state) out.add(count, {{"state", state}});
  gone.insert(gone.begin(), workers.rows.begin(), workers.rows.end());
  add_unwell_workers(std::move(gone), out);
  add_resources(
      used, capacity,
      out.gauge(
          "rota_resources_used",
          "What the instance's own tasks hold, without its children; mem and disk in bytes."));
  add_resources(
      capacity, capacity,
      out.gauge("rota_resources_capacity", "What the workers have in all; mem and disk in bytes."));
  add_resources(allocated, capacity,
                out.gauge("rota_resources_allocated",
                          "What tasks and children hold; mem and disk in bytes."));
}

void add_activity(const Activity& activity, MetricWriter& out) {
  out.counter("rota_task_starts_total", "Attempts started, by how they came to their place.");
  for (std::size_t nth = 0; nth < activity.starts.size(); ++nth)
    out.add(activity.starts[nth], {{"kind", start_kind_names[nth]}});
  out.counter("rota_task_ends_total", "Attempts that ran and have ended.")
      .add(activity.account.tasks);
  out.counter("rota_task_failures_total", "Those of them that failed or timed out.")
      .add(activity.failures);
  out.counter("rota_task_preemptions_total",
              "Those of them that were stopped to make room for others.")
      .add(activity.preemptions);
  out.histogram("rota_task_wait_seconds", "From a task's submission to its first start.",
                activity.waits, 1ms, endless);
  out.histogram("rota_pass_duration_seconds", "Passes of the plugin.", activity.passes, {}, 30s);
  out.counter("rota_jobs_examined_total", "Waiting jobs that passes have looked at.")
      .add(activity.examined);
  out.gauge("rota_reservations", "Waiting jobs that hold a reservation.")
      .add(activity.reservations.value_or(0));
  out.gauge("rota_plugin_figure",
            "The present plugin's own figures, such as the arcs of flow's graphs.");
  for (const auto& [name, value] : activity.plugin_counters.value_or(Counters{}))
    out.add(value, {{"name", name}});
  out.counter("rota_placement_attempts_total",
              "Placements that the policy proposed, by what came of them.");
  for (std::size_t nth = 0; nth < activity.placements.size(); ++nth)
    out.add(activity.placements[nth], {{"result", placement_result_names[nth]}});
  out.counter("rota_journal_commits_total", "Transactions made durable.")
      .add(activity.account.commits);
  out.histogram("rota_journal_commit_duration_seconds",
                "Those commits, with their wait for the disk.", activity.commits, 100us, 30s);
}

void add_traffic(const Traffic& traffic, MetricWriter& out) {
  const auto add_both = [&](const char* label, std::pair<const char*, Moved> one,
                            std::pair<const char*, Moved> other) {
    for (const auto& [value, what] : {one, other}) out.add(traffic[what], {{label, value}});
  };
  out.counter("rota_transfer_bytes_total",
              "Bytes of inputs that came to workers, and of outputs that left them.");
  add_both("direction", {"in", Moved::bytes_in}, {"out", Moved::bytes_out});
  out.counter("rota_transfer_files_total", "Those files, once whole.");
  add_both("direction", {"in", Moved::files_in}, {"out", Moved::files_out});
  out.counter("rota_transfer_breaks_total", "Transfers that broke, by what came of it.");
  add_both("result", {"retried", Moved::retries}, {"failed", Moved::failures});
  out.counter("rota_cache_lookups_total", "Input files, by whether their worker had them.");
  add_both("result", {"hit", Moved::hits}, {"miss", Moved::files_in});
  out.counter("rota_cache_hit_bytes_total", "Bytes that the caches have spared the network.")
      .add(traffic[Moved::hit_bytes]);
  out.counter("rota_cache_evictions_total", "Cached files that made way for others.")
      .add(traffic[Moved::evictions]);
  out.histogram("rota_stage_in_duration_seconds",
                "From a task's launch until its inputs were in its sandbox.", traffic.input_times,
                1ms, 1h);
  out.histogram("rota_stage_out_duration_seconds",
                "From the end of a task's process until its outputs were in place.",
                traffic.output_times, 1ms, 1h);
}

void add_overhead(const Account& account, MetricWriter& out) {
  out.counter("rota_overhead_seconds_total",
              "Time that Rota itself was busy, over all its processes.");
  for (const auto work : all_work)
    out.add(account.costs.busy_s(work),
            {{"term", name_of(term_of(work))}, {"part", name_of(work)}});
  out.counter("rota_overhead_cpu_seconds_total", "CPU time of Rota's own processes.");
  for (const auto term : all_terms) out.add(account.costs.cpu_s(term), {{"term", name_of(term)}});
  out.counter("rota_actor_busy_seconds_total",
              "Time that each actor was busy. The journal's leaves out its commits.");
  for (const auto actor : actor_units)
    out.add(overhead::busy_s_of(actor, account), {{"actor", name_of(actor)}});
  out.counter("rota_start_delay_seconds_total",
              "Time that ready tasks waited beside free room, summed over the tasks.")
      .add(in_seconds(account.delays.of_tasks));
  out.counter("rota_waiting_beside_room_seconds_total", "Time during which any task did.")
      .add(in_seconds(account.delays.elapsed));
  out.counter("rota_compute_seconds_total",
              "The summed run time of tasks, those that still run included.")
      .add(in_seconds(account.compute));
}

}  // namespace

std::string exposition_of(const TreeSnapshot& tree) {
  MetricWriter out;
  const auto add_instance = [&](const std::string& path, bool answers) {
    out.set_path(path);
    out.gauge("rota_instance_up",
              "1 for an instance that answers, and 0 for a child that runs and does not.")
        .add(answers);
  };
  for (const auto& [status, workers, accounts] : tree.instances) {
    add_instance(status.site.path, status.phase != "ended");
    add_status(status, out);
    add_workers(workers, client::gone_workers_in(status), out);
    if (status.site.size) add_terms(*status.site.size, out);
    if (const auto waiting = tree.waiting.find(status.site.path); waiting != tree.waiting.end())
      add_waiting(waiting->second, out);
    if (const auto groups = tree.groups.find(status.site.path); groups != tree.groups.end())
      add_groups(groups->second, out);
    out.gauge("rota_silent_processes",
              "Workers and actors that did not answer this scrape within a second.")
        .add(accounts.silent);
    add_activity(*accounts.activity, out);
    add_traffic(accounts.activity->traffic.value_or(Traffic{}), out);
    add_overhead(accounts.activity->account, out);
  }
  for (const auto& path : tree.silent) add_instance(path, false);
  for (const auto& path : tree.unstarted) {
    out.set_path(path);
    out.gauge("rota_child_waiting", "1 for a child without a command whose own job waits to start.")
        .add(1);
  }
  return out.text();
}

}  // namespace rota::actors
