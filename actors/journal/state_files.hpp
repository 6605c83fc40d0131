// Each plugin's state lies in a file of its own beside the journal, so that no fault in it can cost
// a job.
#pragma once

#include "core/messages/message.hpp"
#include "os/folder.hpp"

namespace rota::actors {

/// Reads every state in the folder. One that cannot be read has its `problem` set. The folder keeps
/// only the latest few, and this removes the others.
PluginStates read_plugin_states(const os::Folder& folder);

/// Writes the states. If one cannot be written, the earlier file stays, and it tries again.
class StateWriter {
 public:
  explicit StateWriter(const os::Folder& folder) : folder_(folder) {}

  /// Stores a state or sets it aside.
  void on_news(const StateNews& news);
  /// Warns of the states that are not stored, and tries them again. Returns when to call it again.
  TimePoint retry(TimePoint now, Outbox& out);

 private:
  Path file_of(const PluginState& state) const;
  bool write(const PluginState& state);

  const os::Folder& folder_;
  std::map<std::string, PluginState> unstored_;
  std::string problem_;
  TimePoint next_try_ = never;
};

}  // namespace rota::actors
