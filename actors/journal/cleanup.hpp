#pragma once

#include <functional>

#include "actors/journal/output_store.hpp"
#include "actors/journal/unused_rows.hpp"
#include "actors/journal/unused_values.hpp"
#include "core/messages/message.hpp"
#include "os/folder.hpp"

namespace rota::actors {

/// Gives the file system back the room of all that has been purged. It works in steps of a few
/// milliseconds, between the queue's transactions, so that a purge holds up no submission. One
/// *round* takes every step that is needed. The journal notes that a round is due until one has
/// left nothing undone, so the next scheduler begins again if this one ends first.
class Cleanup {
 public:
  struct Hooks {
    std::function<void()> commit;           ///< It makes the journal's open transaction durable.
    std::function<void()> check_ownership;  ///< It throws if another scheduler has the folder.
  };

  Cleanup(const os::Folder& folder, Store& store, OutputStore& output, Hooks hooks)
      : folder_(folder), store_(store), output_(output), hooks_(std::move(hooks)) {}

  /// Asks for a round. One that is under way is finished first.
  void request() { is_requested_ = has_new_request_ = true; }
  bool has_work() const {
    return is_requested_ || phase_ != Phase::idle || output_.has_much_to_reclaim();
  }
  /// Takes one step, if there is work. If that throws, the caller must roll back.
  void run_step(Outbox& out);
  /// Runs a new round without a pause, and tries again for as long as each try gets further.
  void run_at_once(Outbox& out);

  /// Returns the number of the round that will cover all the requests so far.
  std::uint64_t round_to_await() const { return round_ + (is_requested_ ? 1 : 0); }
  bool has_ended(std::uint64_t round) const {
    return round < round_ || (round == round_ && phase_ == Phase::idle);
  }

 private:
  /// The output comes before the journal's own pages, since moving those needs room.
  enum class Phase : std::uint8_t { children, values, leftovers, output, rows, pages, idle };

  void begin_round();
  /// If this throws, the round is over.
  void step(Outbox& out);
  /// Does a step of the phase, and returns whether the phase goes on.
  bool work_on(Phase phase, Outbox& out);
  void enter(Phase phase);
  void set_aside_purged_children();
  bool remove_some_files(Outbox& out);
  bool shrink_journal();

  const os::Folder& folder_;
  Store& store_;
  OutputStore& output_;
  Hooks hooks_;
  Phase phase_ = Phase::idle;
  std::uint64_t round_ = 0;
  bool is_requested_ = false;
  bool has_new_request_ = false;  ///< A request has come since the last step.
  /// This counts the steps that no later round has to take again. On a full disk, another try is
  /// worth while only if the last one has raised it.
  std::uint64_t progress_ = 0;
  /// These are the folders and files of purged children. A folder comes before what it holds.
  std::vector<Path> to_remove_;
  std::optional<UnusedRows> rows_;
  std::optional<UnusedValues> values_;
};

}  // namespace rota::actors
