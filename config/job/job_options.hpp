// Turns options and a command into a job. The command line and job files both use this code.
#pragma once

#include <set>

#include "config/job/submitter.hpp"
#include "config/options.hpp"
#include "config/sweep/sweep_files.hpp"
#include "core/messages/requests.hpp"

namespace rota::config {

inline constexpr std::size_t longest_name = 1000;

/// Returns the job options of every group: Size, Running, Sweeps, Place, Data and Order.
const OptionSpecs& job_option_specs();

/// Holds all of a job except its command.
struct JobTemplate {
  std::string name;
  Shared<JobOptions> options;
  Shared<Words> environment;
  Shared<Table> table;
  std::vector<Title> titles;   ///< These lines stood above the header of the sweep's table.
  bool states_size = false;    ///< Some option says what each task needs.
  bool is_typed_grid = false;  ///< The sweep's table comes from `--param` alone.

  /// Says whether the job is a sweep over no items.
  bool is_empty() const { return table && table->cells.empty(); }
};

/// Reads the job options, and the file of a sweep if they name one. Options that are not a job's
/// are ignored. Throws `InputError`.
JobTemplate make_template(const Options& options, const Submitter& submitter);

/// Returns the request, with the values of any Size options in place of its own.
Request with_size_options(const Request& request, const Options& options);

using Warnings = std::set<std::string>;
/// Adds the command to the template. It throws `InputError`, and warns of placeholders that will
/// not do what they seem to.
NewJob make_job(const JobTemplate& from, const std::vector<std::string>& command,
                Warnings& warnings);

}  // namespace rota::config
