#include "core/queue/purge.hpp"

namespace rota::queue {

void purge_jobs(const Lookup& lookup, const Purge& request, const tree::Tree& tree,
                jobs::JobTable& jobs, jobs::Commits& commits) {
  record::Purged record{.output_only = request.output_only, .is_last = !lookup.more};
  Purged reply{.more = lookup.more};
  for (const auto& [id, counts, is_portion, unfinished_below] : lookup.purgeable) {
    if (commits.is_being_purged(id)) continue;
    // A job that is in memory is running again, or an unfinished job depends on it.
    if (jobs.find(id) != nullptr || tree.expects_news_from(id)) {
      ++reply.kept;
      continue;
    }
    if (unfinished_below > 0 && !request.force) {
      reply.kept_children.emplace(id, unfinished_below);
      continue;
    }
    if (!request.output_only) reply.tasks += unfinished_below;
    ++reply.jobs;
    reply.tasks += counts.total();
    record.jobs.push_back(id);
    if (request.output_only || request.dry_run) continue;
    record.tasks.add(counts, is_portion);
    commits.note_purge(id);
  }
  if (!request.dry_run) jobs.purge(std::move(record));
  commits.after_commit().reply(lookup.caller, reply);
}

}  // namespace rota::queue
