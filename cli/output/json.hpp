// With `--json`, a command prints one object a line. Scripts rely on the fields, so none is ever
// renamed.
#pragma once

#include "client/instances.hpp"
#include "client/tree.hpp"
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
};

/// `path` names the task's instance, and is left out if it is empty.
void print_json(const TaskRow& task, const std::string& path);
/// Prints the job's options and the task's attempts too.
void print_json_with_details(const TaskRow& task);
void print_json(const client::TreeRow& instance);
void print_json(const DeployRow& step);
void print_json(const ResizeRow& child);
void print_json(const TaskRow& task, const Explanation& why);
void print_json(const ReplayRow& row);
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
