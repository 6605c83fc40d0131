// The Place options: where a task may run, and beside which others.
#pragma once

#include <compare>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/model/fields.hpp"

namespace rota::inline model {

/// A worker's. In an instance they include `name`.
using Labels = std::map<std::string, std::string>;
using Taints = std::vector<std::string>;

/// `zone=a|b` or `name!=n7`. A worker without the label matches only the second kind.
struct Selector {
  std::string label;
  std::vector<std::string> values;  ///< Sorted.
  bool negated = false;

  bool matches(const Labels& labels) const;
  std::string text() const;

  auto operator<=>(const Selector&) const = default;
  ROTA_FIELDS(label, values, negated)
};

/// About the other tasks that have a tag, within one value of a label: its *domain*.
struct Tie {
  std::string tag;  ///< `K=V`.
  std::string label = "name";

  std::string text() const;

  auto operator<=>(const Tie&) const = default;
  ROTA_FIELDS(tag, label)
};

/// A worker without the label is a domain of its own.
std::string domain_of(const Labels& worker, const std::string& label);

/// Each list is sorted, so that equal rules compare equal.
struct Rules {
  std::vector<Selector> require;
  std::vector<Selector> prefer;
  std::vector<std::string> tolerate;
  std::vector<std::string> tags;
  std::vector<Tie> with;
  std::vector<Tie> apart;

  // Each of these two gives the first, or null.
  const Selector* unmet(const Labels& labels) const;
  const std::string* untolerated(const Taints& taints) const;
  /// Whether the worker may have the task, whatever else runs.
  bool admits(const Labels& labels, const Taints& taints) const {
    return unmet(labels) == nullptr && untolerated(taints) == nullptr;
  }
  /// Why not, such as `--require zone=a` or `the taint slow`. Empty if it may.
  std::string objection(const Labels& labels, const Taints& taints) const;
  /// How many of the preferences the worker meets.
  int preference(const Labels& labels) const;

  bool has_tag(const std::string& tag) const;
  /// Whether other tasks can matter to it, or it to them.
  bool has_ties() const { return !tags.empty() || !with.empty() || !apart.empty(); }
  /// The first `apart` that a task with these rules would break beside that other one, or null.
  const Tie* shuns(const Labels& here, const Rules& other, const Labels& there) const;

  /// Each rule as its option's name and value.
  std::vector<std::pair<const char*, std::string>> options() const;
  /// `--require zone=a --tag app=db`.
  std::string text() const;

  auto operator<=>(const Rules&) const = default;
  ROTA_FIELDS(require, prefer, tolerate, tags, with, apart)
};

/// Rules that compare by value, and cost a null pointer where there are none.
class SharedRules {
 public:
  SharedRules() = default;
  /// Sorts them, and drops repeats.
  explicit SharedRules(Rules rules);

  explicit operator bool() const { return rules_ != nullptr; }
  const Rules& operator*() const { return rules_ ? *rules_ : none(); }
  const Rules* operator->() const { return &**this; }

  bool operator==(const SharedRules& other) const {
    return rules_ == other.rules_ || **this == *other;
  }
  std::strong_ordering operator<=>(const SharedRules& other) const {
    return rules_ == other.rules_ ? std::strong_ordering::equal : **this <=> *other;
  }
  ROTA_FIELDS(rules_)

 private:
  static const Rules& none();

  std::shared_ptr<const Rules> rules_;
};

}  // namespace rota::inline model
