// Translates the options that speak of Slurm's nodes into terms of Rota's workers.
#pragma once

#include "config/options.hpp"
#include "core/model/worker_info.hpp"

namespace rota::config {

/// Returns the placement rules for `--nodelist` and `--exclude`. A node is either a worker's name
/// or a host, which stands for the workers on it. Throws `InputError`.
SharedRules rules_for_nodes(const Options& options, const std::vector<WorkerInfo>& workers);

/// Says which resources of a node a job takes in full.
enum class WholeOf : bool { cpus_and_gpus, memory };
/// Returns the capacity of the worker that has the most of those resources, among the workers that
/// could run the request. A job that asks for so much gets all of it wherever it runs. Throws
/// `InputError` if there is no such worker.
Resources whole_node(WholeOf part, const Request& request, const std::vector<WorkerInfo>& workers);

}  // namespace rota::config
