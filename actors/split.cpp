#include "actors/split.hpp"

#include <csignal>

#include "actors/log.hpp"
#include "actors/policy/actor.hpp"
#include "actors/resource/actor.hpp"
#include "actors/stage.hpp"
#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota {

void serve_as_actor(Role role, const Folder& folder, const Fd& lifeline) {
  // A signal to a whole service reaches the queue too, which needs this actor in order to stop.
  const auto ignored = catch_signals({SIGTERM, SIGINT, SIGHUP, SIGPIPE});
  const Address self{role};
  const auto link = dial(self, [&] { return std::optional{Access{folder.endpoint()}}; });
  Router router{*link, log_as(role == Role::policy ? "policy" : "resource")};
  router.watch(lifeline.get(), [&] {
    router.post(Role::process, Quit{});
    return false;
  });
  // A second connection is to another epoch's queue, or follows a gap in this one's messages.
  router.on_connected([&, connections = 0]() mutable {
    if (++connections > 1) throw Error("lost the connection to the queue");
  });
  Stage::Cast cast;
  cast.emplace_back(self, role == Role::policy ? make_policy() : make_resource());
  const Stage stage{router, std::move(cast)};
  if (const auto quit = router.run(); quit.status != 0) throw Error(quit.message);
}

}  // namespace rota
