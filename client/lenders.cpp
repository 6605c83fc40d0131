#include "client/lenders.hpp"

#include <algorithm>

#include "core/model/errors.hpp"
#include "core/model/misfit.hpp"

namespace rota::client {

std::optional<Lenders> Lenders::find(Destination child, const std::string& path) {
  if (child.at.empty()) return std::nullopt;
  auto where = std::move(child);
  try {
    Lenders lenders;
    for (Path below = path;; below = where.at) {
      where.at = below.parent_path();
      Client ancestor{where};
      for (const auto& row : ancestor.ask(ListChildren{}).rows) {
        if (row.name == below.filename() && !row.has_ended)
          std::ranges::copy(row.request.rules->tolerate, std::back_inserter(lenders.tolerated_));
      }
      const auto status = ancestor.ask(GetStatus{});
      if (status.site.is_elastic()) continue;
      lenders.workers_ = ancestor.ask(ListWorkers{});
      lenders.mem_overcommit_milli_ = status.settings.mem_overcommit_milli();
      return lenders;
    }
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string Lenders::describe_misfit(Request request) const {
  auto rules = *request.rules;
  std::ranges::copy(tolerated_, std::back_inserter(rules.tolerate));
  request.rules = SharedRules{std::move(rules)};
  MisfitCheck check{request, mem_overcommit_milli_};
  for (const auto& row : workers_.rows) {
    if (row.state != "gone") check.add(row.info);
  }
  return check.problem();
}

}  // namespace rota::client
