#pragma once

#include "tests/faults/user.hpp"

namespace rota::test {

/// Plans a random tree of up to three levels, and keeps it deployed as `rota deploy` would. It also
/// resizes and cancels the children, and in the end takes the tree down as the work runs out.
class Operator {
 public:
  struct Child {
    std::string parent;
    std::string name;
    bool is_elastic = false;
    bool takes_large_tasks = false;
    bool is_retired = false;

    std::string path() const { return path_below(parent, name); }
  };

  Operator(World& world, Dice& dice, RetryingClient& client);

  /// Returns the lasting children, each after its parent.
  const std::vector<Child>& children() const { return children_; }
  /// Submits each child that is missing, now and at intervals, until it is retired.
  void keep_deployed();
  /// Resizes or cancels a random child, or starts a child with a command.
  void change_a_child();
  /// Cancels for good the children that have neither work nor children left. `on_held` gets each
  /// instance that has held tasks. Returns whether any child is left.
  bool retire_idle_children(const std::function<void(const std::string&)>& on_held);

 private:
  Request random_size(const Child& child);
  Elasticity random_terms();
  void submit(const Child& child, bool has_command);
  /// Sends the request that `make` gives for the child's unfinished job, if there is one.
  void ask_about(const Child& child, const std::function<Message(JobId)>& make,
                 const std::function<void()>& if_ended = {});

  World& world_;
  Dice& dice_;
  RetryingClient& client_;
  std::vector<Child> children_;
  int submissions_ = 0;
};

}  // namespace rota::test
