#pragma once

#include <map>

#include "core/messages/message.hpp"
#include "core/overhead/cost_history.hpp"
#include "os/fd.hpp"

namespace rota::actors {

/// Sums what the instance's processes report. Before it answers a client, it asks each of them for
/// its latest.
class Accountant : public Machine {
 public:
  /// The totals outlast a restart in `file`, unless that is empty. They are no part of the journal:
  /// a crash loses their last seconds.
  explicit Accountant(Path file);
  ~Accountant() override;

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;

 private:
  struct Question {
    Caller caller;
    Duration span{};
    std::uint64_t round = 0;
    TimePoint deadline{};
  };

  void take(const Activity& news, TimePoint now);
  void ask_round(Outbox& out);
  /// The processes that have yet to answer that round.
  std::uint64_t count_behind(std::uint64_t round) const;
  void save();

  Path file_;
  std::string load_problem_;
  overhead::CostHistory chronicle_;
  Activity activity_;
  Duration compute_at_start_{};
  TimePoint save_at_ = never;

  std::map<Address, std::uint64_t> answered_{
      {{Role::process}, 0}};  ///< Each process's latest round.
  std::uint64_t round_ = 0;
  std::vector<Question> questions_;
};

/// From the file of an instance that has ended.
Accounts stored_accounts(const Path& file, Duration span);

}  // namespace rota::actors
