// From options and a command to a job. The command line and job files share all of it.
#pragma once

#include <set>

#include "config/job/submitter.hpp"
#include "config/options.hpp"
#include "config/sweep/sweep_files.hpp"
#include "core/messages/requests.hpp"

namespace rota::config {

/// Those of every group: Size, Running, Sweeps, Place, Data and Order.
const OptionSpecs& job_option_specs();

/// A job but for its command.
struct JobTemplate {
  std::string name;
  Shared<JobOptions> options;
  Shared<Words> environment;
  Shared<Table> table;
  std::vector<Title> titles;
  bool states_size = false;  ///< An option says what each task needs.

  /// A sweep over no items.
  bool is_empty() const { return table && table->cells.empty(); }
};

/// Reads a sweep's file, too. Options that are not a job's are ignored. Throws `InputError`.
JobTemplate make_template(const Options& options, const Submitter& submitter);

/// The request, with whichever Size options are given in place of its own.
Request with_size_options(const Request& request, const Options& options);

using Warnings = std::set<std::string>;
/// Throws `InputError`, and warns of placeholders that will not do what they seem to.
NewJob make_job(const JobTemplate& from, const std::vector<std::string>& command,
                Warnings& warnings);

}  // namespace rota::config
