// Slurm's nodes, as Rota's workers.
#pragma once

#include "config/options.hpp"
#include "core/model/worker_info.hpp"

namespace rota::config {

/// The rules for `--nodelist` and `--exclude`. A node is a worker's name, or a host, which stands
/// for the workers on it. Throws `InputError`.
SharedRules rules_for_nodes(const Options& options, const std::vector<WorkerInfo>& workers);

/// What a job takes whole.
enum class WholeOf : bool { cpus_and_gpus, memory };
/// The capacity of the worker that has the most of that, among those that could run the request. A
/// job that asks for so much gets all of it wherever it runs. Throws `InputError` if there is none.
Resources whole_node(WholeOf part, const Request& request, const std::vector<WorkerInfo>& workers);

}  // namespace rota::config
