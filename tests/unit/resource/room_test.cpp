#include "core/resource/room.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

Attempt needing(const Resources& each) { return {.request = {.each = each}}; }

TEST(ResourceRoom, PinsATaskToFreeCoresAndKeepsThoseThatItHas) {
  Room room{cpus(4), {.can_pin = true}};
  const Request two_pinned{.each = cpus(2), .pin = true};
  room.book(needing(cpus(1)), {.cores = {1}}, 1);
  EXPECT_THAT(room.pick_cores(two_pinned), ElementsAre(0, 2));
  EXPECT_THAT(room.pick_cores(two_pinned, {3}), ElementsAre(3, 0));
  EXPECT_THAT(room.pick_cores({.each = cpus(2)}), IsEmpty());
  EXPECT_THAT((Room{cpus(4), {.can_pin = false}}.pick_cores(two_pinned)), IsEmpty());
}

TEST(ResourceRoom, IsAsBeforeOnceAllIsGivenBack) {
  const Resources need{.cpus_milli = whole, .gpus_milli = 500, .named = {{"licence", 1}}};
  const Part part{.gpus = {1}, .cores = {0}};
  Room room{{.cpus_milli = 2 * whole, .gpus_milli = 2 * whole}, {.can_pin = true}};
  room.book(needing(need), part, 1);
  EXPECT_EQ(room.allocated(), need);
  EXPECT_FALSE(room.has_cores_for(needing(need), part));
  EXPECT_FALSE(room == room.when_idle());
  room.book(needing(need), part, -1);
  EXPECT_TRUE(room == room.when_idle());
}

TEST(ResourceRoom, LessMemoryCanLeaveItOverdrawn) {
  Room room{{.cpus_milli = whole, .mem_bytes = 100}, {.can_pin = false}};
  room.book(needing({.mem_bytes = 80}), {}, 1);
  room.set_memory(50);
  EXPECT_EQ(room.free().mem_bytes, -30);
  EXPECT_EQ(room.allocated().mem_bytes, 80);
}

}  // namespace
}  // namespace rota::resource
