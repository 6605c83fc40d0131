#include "client/shares.hpp"

#include <fmt/core.h>

#include "core/model/text.hpp"

namespace rota::client {

Amounts promised_to(const ChildSize& size) {
  return size.elasticity ? size.elasticity->share : Amounts::of(size.request);
}

Amounts room_for_children(const Site& site, const WorkerList& workers) {
  if (site.is_elastic()) return site.size->elasticity->limit;
  Amounts room;
  for (const auto& worker : workers.rows) room.add(Amounts::of(worker.info.capacity));
  return room;
}

void warn_if_shares_do_not_fit(Client& parent, const Warn& warn) {
  const auto site = parent.ask(GetStatus{}).site;
  const auto room = room_for_children(site, parent.ask(ListWorkers{}));
  Amounts promised;
  for (const auto& child : parent.ask(ListChildren{}).rows) {
    if (!child.has_ended && (child.running || child.size().elasticity))
      promised.add(promised_to(child.size()));
  }
  if (room == Amounts{} || room.covers(promised)) return;
  warn(
      fmt::format("the children of {} are promised {}, and it has only {}, so not all can have "
                  "their shares at once",
                  site.path, amounts_text(promised), amounts_text(room)));
}

}  // namespace rota::client
