#include "daemon/nest/wanted_tree.hpp"

#include <fmt/core.h>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/nest/child_job.hpp"

namespace rota::daemon {
namespace {

/// Throws unless all the parent's children fit into it at once. A child never ends by itself, so
/// one that did not fit would wait for ever.
void check_room(const WantedInstance& parent) {
  Resources room;
  room.add(parent.request().each, parent.request().nodes);
  for (const auto& child : parent.children) {
    room.add(child.request().each, -std::int64_t{child.request().nodes});
    if (parent.request().each.covers(child.request().each) &&
        child.request().nodes <= parent.request().nodes && room.covers({}) &&
        std::ranges::all_of(room.named, [](const auto& count) { return count.second >= 0; }))
      continue;
    throw InputError(fmt::format(
        "{}: {} needs {}, and {} has no room for that beside its other children: it has {} in all",
        child.place, child.name, request_text(child.request()), parent.name,
        request_text(parent.request())));
  }
}

/// Checks one instance and those below it. Only the top instance has a `present` choice.
WantedInstance check_instance(const config::DescribedInstance& described,
                              const config::Options& given, const std::optional<Choice>& present) {
  const bool is_child = !present;
  WantedInstance wanted{.name = described.name, .place = described.place};
  auto options = described.options;
  if (const auto file = given.get("config")) options.add("config", *file);
  try {
    if (is_child || options.has("preset") || options.has("set"))
      wanted.chosen = choose_settings(options, options.get("preset"), present);
    if (is_child) wanted.job = make_child_job(options, wanted.chosen->choice, {});
  } catch (const InputError& error) {
    throw InputError(described.place + ": " + error.what());
  }
  for (const auto& child : described.children)
    wanted.children.push_back(check_instance(child, given, std::nullopt));
  if (is_child) check_room(wanted);
  return wanted;
}

}  // namespace

WantedInstance check_tree(const config::DescribedInstance& top, const config::Options& given,
                          const Choice& present) {
  return check_instance(top, given, present);
}

}  // namespace rota::daemon
