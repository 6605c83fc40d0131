// What `--json` prints: one object a line. Scripts rely on these fields, so none is ever renamed.
#pragma once

#include "core/messages/accounting.hpp"
#include "core/messages/explaining.hpp"
#include "core/messages/requests.hpp"
#include "core/messages/switching.hpp"
#include "core/overhead/model.hpp"
#include "core/sim/summary.hpp"

namespace rota::cli {

struct TreeRow;

struct InstanceRow {
  std::string name;
  std::string folder;
  std::string host;
  std::string state;
  std::optional<int> pid;
};

struct ResizeRow {
  std::string path;
  Request size;
  bool pending = false;
};

/// One step of `rota deploy`.
struct DeployRow {
  std::string action;
  std::string path;
  std::string details;
};

/// One preset's replay.
struct ReplayRow {
  Settings asked;
  PolicyState policy;
  sim::Summary summary;
  std::int64_t skipped = 0;
  std::uint64_t passes = 0;
  Duration slowest_pass{};
  std::map<std::string, double> counters;
};

/// With `details`, also the job's options and the task's attempts. `path` is its instance's.
void print_json(const TaskRow& task, bool details, const std::string& path = "");
void print_json(const TreeRow& instance);
void print_json(const DeployRow& step);
void print_json(const ResizeRow& child);
void print_json(const TaskRow& task, const Explanation& why);
void print_json(const ReplayRow& row);
void print_json(const Status& status);
void print_json(const WorkerList::Row& worker);
void print_json(const InstanceRow& instance);
void print_json(const Settings& settings, const std::string& description);
void print_json(const Counts& tasks);
void print_json(JobId submitted);
void print_json(const Done& done);
void print_json(const Purged& purged);
void print_json(const Period& period, const std::string& advice);
void print_json(const overhead::Campaign& work, const overhead::Prediction& prediction,
                std::int64_t measured_tasks);

}  // namespace rota::cli
