// The scheduler's rules that depend on a job's options. option_rules.cpp has one row for each
// member of `JobOptions`, and does not compile without it.
#pragma once

#include "core/model/job.hpp"

namespace rota::inline model {

/// Says whether tasks of this shape may be queued on a worker as successors.
bool shape_allows_successors(const Request& request);

/// Says whether the job's tasks may be queued on a worker as successors. `request` is the job's
/// request as Rota has sized it.
bool may_be_successor(const JobOptions& options, const Request& request);

/// Says whether the job's schedule in a replay depends on how soon the queue hears of a start or an
/// end. No task fails there.
bool needs_a_prompt_queue(const JobOptions& options);

/// Says whether `--spread` can send the job's tasks to children. An instance sees only the tags of
/// its own tasks, so it could not keep a rule about tags that reaches across children.
bool may_be_spread(const JobOptions& options);

/// Returns the options for a portion of a spread job, without those that the parent applies itself.
JobOptions options_for_child(JobOptions options);

}  // namespace rota::inline model
