// The keys of `rota top` that change jobs.
#pragma once

#include "core/messages/requests.hpp"

namespace rota::top {

struct Action {
  Control request;
  std::string question;  ///< Unless this is empty, the action destroys work, and needs a yes.
};

/// Returns what the key does to that job or task, or nothing if it is none of these keys.
std::optional<Action> action_for(int key, const TaskRow& task);

}  // namespace rota::top
