#pragma once

#include <functional>
#include <memory>

#include "core/messages/message.hpp"
#include "core/policy/planner.hpp"

namespace rota {

/// The policy actor's logic: keeps a view, runs the plugin's pass when the view has changed, and
/// proposes. Events that arrive during a pass are merged into the next.
class Policy : public Machine {
 public:
  using Loader = std::function<std::unique_ptr<Strategy>(const Settings&)>;

  explicit Policy(Loader load) : load_(std::move(load)) {}

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;

 private:
  Loader load_;
  std::unique_ptr<Strategy> strategy_;
  Planner planner_;
  Duration batch_window_{};
  TimePoint quiet_until_ = TimePoint::min();
  Serial seen_ = 0;
  bool changed_ = false;
};

}  // namespace rota
