#pragma once

#include "core/model/errors.hpp"
#include "tests/faults/cast.hpp"

namespace rota::test {

template <class Reply>
Reply& expect_reply(Message& reply) {
  if (const auto* failure = std::get_if<Failure>(&reply))
    throw Error("a request failed: " + failure->message);
  return std::get<Reply>(reply);
}

/// Submits random jobs and changes them, and enters in the ledger what the instance has promised.
class User {
 public:
  enum class Spreads : std::uint8_t { none, most, all };

  User(World& world, Dice& dice, faults::Ledger& ledger, PatientClient& client, Spreads spreads);

  void submit();
  /// Cancels, holds, retries or updates some job.
  void change_a_job();
  void release_all();

 private:
  JobOptions random_options(const faults::Submitted& job);
  void on_submitted(std::size_t nth, Message& reply);
  void control(std::size_t nth, Control request, const std::function<void()>& on_done = {});
  void update(std::size_t nth);
  void purge(std::size_t nth);
  JobRef id_of(std::size_t nth) const { return {JobId{ledger_.jobs[nth].id.value_or(0)}, {}}; }
  /// Notes what the checker needs to know of a message.
  void on_send(const Envelope& envelope);
  void on_delivery(const Envelope& envelope);

  World& world_;
  Dice& dice_;
  faults::Ledger& ledger_;
  PatientClient& client_;
  Spreads spreads_;
  bool purges_;
  /// By id, as the queue has given them out. The client may not know them yet.
  std::map<JobId, std::size_t> places_;
};

}  // namespace rota::test
