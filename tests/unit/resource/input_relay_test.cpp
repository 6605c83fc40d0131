#include "core/resource/input_relay.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

class ResourceInputRelay : public testing::Test {
 protected:
  void send(const InputWanted& place, const std::string& bytes = "") {
    Input input{.place = place, .bytes = bytes};
    relay.on_input(input, client, out);
  }

  Address client{.role = Role::client, .id = 5};
  InputWanted wanted{.job = the_job, .attempt = AttemptId{1}, .offset = 10};
  Outbox out{{Role::resource}};
  InputRelay relay;
};

TEST_F(ResourceInputRelay, ATaskGetsThePieceThatItAskedForOnce) {
  relay.on_wanted(wanted, {}, out);
  send({.job = the_job});
  EXPECT_EQ(take_sent<InputWanted>(out).at(0).offset, 10U);
  send({.job = the_job, .attempt = wanted.attempt, .offset = 0}, "stale");
  send(wanted, "fresh");
  send(wanted, "again");
  EXPECT_THAT(relay.take_deliveries({}), ElementsAre(testing::Field(&Input::bytes, "fresh")));
}

TEST_F(ResourceInputRelay, TheInputEndsIfItsClientHasGoneOrNeverCalls) {
  relay.on_wanted(wanted, {}, out);
  EXPECT_THAT(relay.take_deliveries(TimePoint{59s}), IsEmpty());
  EXPECT_THAT(relay.take_deliveries(TimePoint{60s}),
              ElementsAre(testing::Field(&Input::bytes, "")));
  send({.job = the_job});
  relay.on_wanted(wanted, {}, out);
  relay.on_client_gone(client);
  EXPECT_EQ(relay.take_deliveries({}).size(), 1U);
}

}  // namespace
}  // namespace rota::resource
