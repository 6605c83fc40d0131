#include "config/workloads/cluster.hpp"

#include <set>

#include "config/spelling.hpp"
#include "config/toml.hpp"
#include "config/units.hpp"
#include "config/worker_options.hpp"
#include "core/model/errors.hpp"

namespace rota::config {
namespace {

constexpr std::int64_t most_workers = 1'000'000;
constexpr const char* default_name = "worker";

/// Runs `step`, and adds the node's line to any `InputError` that it throws.
template <class Step>
auto at_line_of(const Source& source, const toml::node& node, Step step) {
  try {
    return step();
  } catch (const InputError& error) {
    source.fail(node.source().begin.line, error.what());
  }
}

/// Checks one key of a `[[worker]]` table, and adds it to the options under the option's own name.
void add_option(const Source& source, const std::string& key, const toml::node& node,
                Options& options) {
  std::vector<std::string> known{"count", "labels", "resources", "taints"};
  for (const auto& spec : worker_option_specs()) known.push_back(spec.name);
  if (std::ranges::count(known, key) == 0)
    source.fail(node.source().begin.line, unknown_name("key", key, known));

  if (key == "lifetime" || key == "idle-timeout")
    source.fail(node.source().begin.line,
                "the workers of a replay never leave: remove `" + key + "`");

  const auto name = key == "labels" || key == "resources" || key == "taints"
                        ? key.substr(0, key.size() - 1)
                        : key;
  const bool repeatable = name == "label" || name == "resource" || name == "taint";
  Options own;
  if (repeatable && node.is_table()) {
    for (const auto& [inner, value] : *node.as_table())
      own.add(name, std::string{inner.str()} + "=" + text_of(source, inner.str(), value));
  } else if (repeatable && node.is_array()) {
    for (const auto& value : *node.as_array()) own.add(name, text_of(source, key, value));
  } else {
    own.add(name, text_of(source, key, node));
  }
  at_line_of(source, node, [&] {
    if (name == "count") parse_integer(name, *own.get(name), 0, most_workers);
    parse_worker_options(own);
  });
  for (const auto& [option, value] : own.entries()) options.add(option, value);
}

}  // namespace

Cluster machine_of(std::int64_t procs) {
  return {{.name = std::string{default_name} + "-1",
           .capacity = {
               .cpus_milli = procs * whole, .mem_bytes = ample_bytes, .disk_bytes = ample_bytes}}};
}

Cluster read_cluster(Source source) {
  const auto file = parse_toml(source);
  for (const auto& [key, node] : file) {
    if (key != "worker" || !node.is_array_of_tables()) {
      source.fail(node.source().begin.line, "unexpected " + in_quotes(key.str()) +
                                                ": a cluster file holds only [[worker]] tables");
    }
  }
  Cluster cluster;
  std::map<std::string, int> numbered;  // This counts the numbered workers of each name so far.
  std::set<std::string> names;
  const auto add_workers = [&](const Options& options) {
    const auto declared = parse_worker_options(options);
    if (!declared.cpus_milli)
      throw InputError("this worker has no `cpus`: add a line such as cpus = 16");
    const auto count = parse_integer("count", options.get("count").value_or("1"), 0, most_workers);
    if (std::ssize(cluster) + count > most_workers)
      throw InputError("a cluster has at most " + counted(most_workers, "worker"));
    const auto base = declared.name.value_or(default_name);
    for (std::int64_t nth = 0; nth < count; ++nth) {
      auto name = declared.name && count == 1 ? base : fmt::format("{}-{}", base, ++numbered[base]);
      if (!names.insert(name).second) throw InputError("two workers are named " + in_quotes(name));
      cluster.push_back({.name = std::move(name),
                         .capacity = {.cpus_milli = *declared.cpus_milli,
                                      .mem_bytes = declared.mem_bytes.value_or(ample_bytes),
                                      .gpus_milli = declared.gpus_milli.value_or(0),
                                      .disk_bytes = declared.disk_bytes.value_or(ample_bytes),
                                      .named = declared.counts.named},
                         .labels = declared.labels,
                         .taints = declared.taints});
    }
  };
  if (const auto* tables = file.get_as<toml::array>("worker")) {
    for (const auto& table : *tables) {
      Options options;
      for (const auto& [key, node] : *table.as_table())
        add_option(source, std::string{key.str()}, node, options);
      at_line_of(source, table, [&] { add_workers(options); });
    }
  }
  if (cluster.empty())
    throw InputError(source.name() + " has no worker: add a [[worker]] table with its cpus");
  return cluster;
}

}  // namespace rota::config
