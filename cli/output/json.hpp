// With `--json`, a command prints one object a line. Scripts rely on the fields, so none is ever
// renamed.
#pragma once

#include "client/instances.hpp"
#include "client/tree.hpp"
#include "client/usage.hpp"
#include "core/messages/accounting.hpp"
#include "core/messages/explaining.hpp"
#include "core/messages/keys.hpp"
#include "core/messages/requests.hpp"
#include "core/messages/switching.hpp"
#include "core/overhead/model.hpp"
#include "core/sim/summary.hpp"

namespace rota::cli {

/// Reports the outcome of `rota resize`.
struct ResizeRow {
  std::string path;
  ChildSize size;
  bool pending = false;
};

/// Describes one step of `rota deploy`.
struct DeployRow {
  std::string action;
  std::string path;
  std::string details;
};

/// Holds the figures of one preset's replay, or of one instance in the replay of a tree.
struct ReplayRow {
  struct InTree {
    std::string path;
    std::optional<Duration> longest_below_share;
    std::int64_t requeued = 0;
  };

  Settings asked;
  PolicyState policy;
  sim::Summary summary;
  std::int64_t skipped = 0;
  std::uint64_t passes = 0;
  Duration slowest_pass{};
  std::map<std::string, double> counters;
  std::optional<InTree> in_tree;
  std::string label;  ///< This is the preset's name, followed by any values of `--sweep`.
  /// With `--by`, this is its value, and `part` is the group or size unless the row covers all
  /// jobs.
  std::string by;
  std::optional<std::string> part;
};

/// Holds the answer of `rota preset recommend`.
struct Recommendation {
  /// Says how one choice has done at the goal, on the earlier part and on the later one.
  struct Trial {
    Settings settings;
    std::string label;
    double earlier = 0;
    double later = 0;
    double later_max_wait_s = 0;
  };

  std::string goal;
  Trial baseline;
  Trial best;        ///< This has done best on the earlier part.
  double gain = 0;   ///< On the later part, `best` beats the baseline by this fraction.
  double noise = 0;  ///< A gain or a loss up to this may be chance.
  std::size_t earlier_jobs = 0;
  std::size_t later_jobs = 0;
  Duration later_from{};
  std::string command;  ///< This switches to `best`. It is empty unless that is worth it.

  bool is_worth_a_switch() const { return gain > noise; }
  const Trial& recommended() const { return is_worth_a_switch() ? best : baseline; }
};

/// `path` names the task's instance, and is left out if it is empty.
void print_json(const TaskRow& task, const std::string& path);
/// Prints the job's options and the task's attempts too.
void print_json_with_details(const TaskRow& task, std::optional<Duration> expected_run_time);
void print_json(const client::UsageRow& row);
void print_json(const client::TreeRow& instance);
void print_json(const DeployRow& step);
void print_json(const ResizeRow& child);
void print_json(const TaskRow& task, const Explanation& why);
void print_json(const ReplayRow& row);
void print_json(const Recommendation& advice);
void print_json(const Status& status);
void print_json(const WorkerList::Row& worker);
void print_json(const client::InstanceRow& instance);
/// `access_file` is the text of a new key's file, and is left out if it is empty.
void print_json(const KeyInfo& key, const std::string& access_file);
void print_json(const Settings& settings, const std::string& description);
void print_json(const Counts& tasks);
void print_json(JobId submitted);
void print_json(const Done& done);
void print_json(const Purged& purged);
void print_json(const Period& period, const std::string& advice);
void print_json(const overhead::Campaign& work, const overhead::Prediction& prediction,
                std::int64_t measured_tasks);

}  // namespace rota::cli
