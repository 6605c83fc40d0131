#pragma once

#include "core/model/errors.hpp"
#include "tests/faults/stand_ins.hpp"

namespace rota::test {

template <class Reply>
Reply& expect_reply(Message& reply) {
  if (const auto* failure = std::get_if<Failure>(&reply))
    throw Error("a request failed: " + failure->message);
  return std::get<Reply>(reply);
}

/// Submits random jobs and changes them, and records in the observations what the instance has
/// promised.
class User {
 public:
  enum class Spreads : std::uint8_t { none, most, all };

  User(World& world, Dice& dice, faults::Observations& observed, RetryingClient& client,
       Spreads spreads);

  /// `takes_large_tasks` says that the instance can hold two CPUs on each of two workers.
  void submit(const std::string& instance, bool takes_large_tasks);
  /// Cancels, holds, retries, updates, requeues or signals a random job.
  void change_a_job();
  void release_all(const std::string& instance);

 private:
  JobOptions random_options(const faults::Submitted& job, bool may_be_large);
  void add_inputs(const faults::Submitted& job, JobOptions& options);
  void on_submitted(std::size_t nth, Message& reply);
  void control(std::size_t nth, Control request,
               const std::function<void(const Done&)>& on_done = {});
  void update(std::size_t nth);
  void interrupt(std::size_t nth, Verb verb);
  void purge(std::size_t nth);
  JobRef id_of(std::size_t nth) const { return {JobId{observed_.jobs[nth].id.value_or(0)}, {}}; }
  /// These two note what the checker needs to know of a message.
  void on_send(const Site& site, Envelope& envelope);
  void on_delivery(const Site& site, const Envelope& envelope);

  World& world_;
  Dice& dice_;
  faults::Observations& observed_;
  RetryingClient& client_;
  Spreads spreads_;
  bool purges_;
  /// This maps each id that the queue has given out to its job's position in the observations. The
  /// client may not know the id yet.
  std::map<std::pair<std::string, JobId>, std::size_t> job_positions_;
};

}  // namespace rota::test
