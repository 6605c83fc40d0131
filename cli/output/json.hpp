// With `--json`, a command prints one object a line. Scripts rely on the fields, so none is ever
// renamed. This header covers instances, workers and the answers to requests. Tasks, replays and
// overheads each have their own.
#pragma once

#include "client/instances.hpp"
#include "client/tree.hpp"
#include "client/usage.hpp"
#include "core/messages/keys.hpp"
#include "core/messages/requests.hpp"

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

void print_json(const client::UsageRow& row);
void print_json(const client::TreeRow& instance);
void print_json(const DeployRow& step);
void print_json(const ResizeRow& child);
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

}  // namespace rota::cli
