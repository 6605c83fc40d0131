// These tests check the orders that reach a worker just as a keeper starts a successor. Each test
// plays both the instance and the launcher, so it decides what comes first.
#include "core/worker/worker.hpp"
#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

class HandOver : public testing::Test {
 protected:
  static constexpr WorkerId id{1};
  static constexpr AttemptId running{1};
  static constexpr AttemptId successor{2};

  HandOver() {
    tell(Connected{});
    tell(Welcome{.session = 1, .worker_settings = {.heartbeat = 10s}});
    order({.launches = {launch_of(running)}, .successors = {launch_of(successor)}});
  }

  static Launch launch_of(AttemptId attempt) {
    return {{.id = attempt, .request = {.limit = 1h}, .parts = {{.worker = id, .cores = {0}}}},
            {join_words({"true"}), share(JobOptions{}), share(Words{}), {}},
            {"host"}};
  }

  void tell(Message message) {
    Envelope envelope{{Role::resource}, Address::of(id), 0, std::move(message)};
    worker_.on_message(envelope, {}, out_);
  }

  void order(Orders orders) {
    orders.session = 1;
    orders.sequence = sequence_.take();
    tell(std::move(orders));
  }

  void set_bounds(const Confine& bounds) { worker_.set_bounds(bounds, out_); }

  /// Reports that the keeper has started the successor. Earlier orders for the successor are
  /// dropped, as the launcher would drop them.
  void hand_over() {
    out_.envelopes().clear();
    tell(FromKeeper{running, Result{}, successor});
  }

  template <class Order>
  std::optional<Order> last_order_to_successor() {
    std::optional<Order> last;
    for (const auto& envelope : out_.envelopes()) {
      const auto* sent = std::get_if<ToKeeper>(&envelope.message);
      if (sent != nullptr && sent->attempt == successor &&
          std::holds_alternative<Order>(sent->order))
        last = std::get<Order>(sent->order);
    }
    return last;
  }

  std::vector<std::uint32_t> new_cpus_of_successor() {
    return last_order_to_successor<Confine>().value_or(Confine{}).cpus;
  }

  static Orders move_to_second_core() {
    auto attempt = launch_of(running).attempt;
    attempt.parts[0].cores = {1};
    return {.resized_attempts = {attempt}};
  }

 private:
  worker::Worker worker_{worker::Hardware{{.id = id, .capacity = {2 * whole}, .cpus = {10, 11}}}};
  Outbox out_{Address::of(id)};
  Sequence sequence_;
};

TEST_F(HandOver, CostsNoOrderIfNothingHasChanged) {
  hand_over();
  EXPECT_FALSE(last_order_to_successor<SetLimit>());
  EXPECT_FALSE(last_order_to_successor<Confine>());
}

TEST_F(HandOver, KeepsANewLimit) {
  order({.recall = true, .limits = {{successor, 5s}}});
  hand_over();
  EXPECT_EQ(last_order_to_successor<SetLimit>().value_or(SetLimit{}).limit, 5s);
}

TEST_F(HandOver, KeepsTheNewBoundsOfASlice) {
  set_bounds({.mem_bytes = 500});
  hand_over();
  EXPECT_EQ(last_order_to_successor<Confine>().value_or(Confine{}).mem_bytes, 500);
}

TEST_F(HandOver, KeepsNewCoresThatCameJustBefore) {
  order(move_to_second_core());
  hand_over();
  EXPECT_THAT(new_cpus_of_successor(), ElementsAre(11));
}

TEST_F(HandOver, KeepsNewCoresThatWereMeantForTheTaskBefore) {
  hand_over();
  order(move_to_second_core());
  EXPECT_THAT(new_cpus_of_successor(), ElementsAre(11));
}

TEST_F(HandOver, KeepsASecondRequestToLeave) {
  tell(Leave{});
  tell(Leave{});
  hand_over();
  EXPECT_TRUE(last_order_to_successor<Terminate>().value_or(Terminate{}).at_once);
}

}  // namespace
}  // namespace rota::test
