#pragma once

#include <map>

#include "core/messages/message.hpp"
#include "core/overhead/cost_history.hpp"
#include "os/fd.hpp"

namespace rota::actors {

/// The actor that sums the costs and the activity that the instance's processes report. Before it
/// answers a client it begins a *round*, in which it asks each process for its latest figures.
class Accountant : public Machine {
 public:
  /// The totals outlast a restart in `file`, unless that path is empty. They are no part of the
  /// journal, so a crash loses their last seconds.
  explicit Accountant(Path file);
  ~Accountant() override;

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;
  void on_wall_clock_set(WallClock clock) override { wall_clock_ = clock; }

 private:
  struct Question {
    Caller caller;
    Duration span{};
    std::uint64_t round = 0;
    TimePoint deadline{};
  };

  void on_get_accounts(const Caller& caller, const GetAccounts& request, TimePoint now);
  void on_usage(const Address& from, const Usage& usage, TimePoint now);
  void add_activity(const Activity& news, TimePoint now);
  void begin_round(Outbox& out);
  /// Counts the processes that have yet to answer that round.
  std::uint64_t count_behind(std::uint64_t round) const;
  void save();

  Path file_;
  WallClock wall_clock_;
  std::string load_problem_;
  overhead::CostHistory history_;
  Activity activity_;
  Duration ended_compute_{};  ///< The attempts that have ended in this epoch ran for this long.
  TimePoint save_at_ = never;

  /// This has the latest round that each process has answered.
  std::map<Address, std::uint64_t> rounds_answered_{{{Role::process}, 0}};
  std::uint64_t round_ = 0;
  std::vector<Question> questions_;
};

/// Reads the accounts of an instance that has ended from its file.
Accounts stored_accounts(const Path& file, Duration span);

}  // namespace rota::actors
