#pragma once

#include "core/jobs/job_table.hpp"
#include "core/messages/message.hpp"

namespace rota::queue {

/// Passes clients' questions about run times on to the policy, with what it must know of the jobs.
/// Invariant: each question is answered by its deadline, even if the plugin hangs.
class Expectations {
 public:
  explicit Expectations(const jobs::JobTable& jobs) : jobs_(jobs) {}

  void on_expect(const Caller& caller, const Expect& request, TimePoint now, Outbox& out);
  void on_answer(ExpectJobs&& answer, Outbox& out);
  /// Gives an empty answer where the policy has taken too long. It returns the next deadline.
  TimePoint give_up_on_overdue(TimePoint now, Outbox& out);

 private:
  struct Open {
    Caller caller;
    TimePoint deadline{};
  };

  void add_job(const jobs::Job& job, const Target& target, ExpectJobs& question) const;
  void add_prerequisites(ExpectJobs& question) const;

  const jobs::JobTable& jobs_;
  std::map<std::uint64_t, Open> open_;  ///< The first of these has the first deadline.
  std::uint64_t asked_ = 0;
};

}  // namespace rota::queue
