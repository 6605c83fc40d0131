// Checks the tree of instances that a file of `rota deploy` describes, before anything is changed.
#pragma once

#include "config/presets/tree_file.hpp"
#include "core/messages/requests.hpp"
#include "daemon/choose_settings.hpp"

namespace rota::daemon {

/// An instance of a tree file, whose every value has been checked.
struct WantedInstance {
  std::string name;
  std::string place;  ///< The file describes the instance at this `FILE:LINE`.
  /// This is unset for the top instance if the file leaves its preset alone.
  std::optional<ChosenSettings> chosen;
  NewJob job;                   ///< This job would run the instance. The top instance has none.
  bool states_binding = false;  ///< The file has the key `bind`.
  std::vector<WantedInstance> children;

  const Request& request() const { return job.program.options->request; }
  const Nesting& nesting() const { return *job.program.options->child; }
  ChildSize size() const { return job.program.options->child_size(); }
};

/// Throws unless `room` covers what the parent's children are promised. `whose` names that room.
void check_promises(const WantedInstance& parent, const Amounts& room, const std::string& whose);

/// Checks the whole tree. `present` is the choice under which the top instance runs now, and
/// `given` holds the options of `rota deploy`. Throws `InputError`, which names the line.
WantedInstance check_tree(const config::DescribedInstance& top, const config::Options& given,
                          const Choice& present);

}  // namespace rota::daemon
