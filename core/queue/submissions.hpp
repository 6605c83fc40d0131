#pragma once

#include <deque>

#include "core/jobs/dependants.hpp"
#include "core/tree/tree.hpp"

namespace rota::queue {

/// Checks each `Submit` as a whole, and then accepts it as a whole.
/// Invariant: a submission that is repeated with the same token makes no second job, and its ids
/// reach the client only once it is durable.
class Submissions {
 public:
  Submissions(jobs::JobTable& jobs, jobs::Commits& commits, const jobs::WorkerTable& workers,
              jobs::Dependants& dependants, const jobs::Phase& phase, const tree::Tree& tree,
              const Settings& settings)
      : jobs_(jobs),
        commits_(commits),
        workers_(workers),
        dependants_(dependants),
        phase_(phase),
        tree_(tree),
        settings_(settings) {}

  /// Deals with the request, unless it needs something from the journal. In that case it returns
  /// the look-up, whose answer must go to `submit`.
  std::optional<Lookup> on_submit(const Caller& caller, Submit&& request, TimePoint now,
                                  Outbox& out);
  /// Deals with a well-formed request. `made_before` is the first id that the journal has for its
  /// token.
  void submit(const Caller& caller, Submit&& request, std::optional<JobId> made_before,
              TimePoint now, Outbox& out);
  /// Forgets the submissions from `first` on, which were never durable.
  void retract(JobId first);

 private:
  struct RecentToken {
    std::string token;
    JobId first{};
  };

  /// Says why the submission must be refused. The text is empty if it can be accepted.
  std::string check(const Submit& request, const std::vector<std::string>& misfits) const;
  std::string check_dependencies(const Submit& request) const;
  std::vector<std::string> describe_misfits(const Submit& request) const;
  std::vector<std::string> warnings_for(const Submit& request, std::vector<std::string> misfits,
                                        TimePoint now) const;
  void accept(const Caller& caller, Submit&& request, std::vector<std::string> warnings,
              TimePoint now);

  jobs::JobTable& jobs_;
  jobs::Commits& commits_;
  const jobs::WorkerTable& workers_;
  jobs::Dependants& dependants_;
  const jobs::Phase& phase_;
  const tree::Tree& tree_;
  const Settings& settings_;
  std::deque<RecentToken> recent_tokens_;
};

}  // namespace rota::queue
