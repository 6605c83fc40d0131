// The options about place say where a task may run, and beside which other tasks.
#pragma once

#include <compare>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/model/fields.hpp"

namespace rota::inline model {

/// Holds a worker's labels. In an instance, they include `name`.
using Labels = std::map<std::string, std::string>;
using Taints = std::vector<std::string>;

/// Tests one label, as in `zone=a|b` or `name!=n7`. A worker without the label matches only the
/// second kind.
struct Selector {
  std::string label;
  std::vector<std::string> values;  ///< These are sorted.
  bool negated = false;

  bool matches(const Labels& labels) const;
  std::string text() const;

  auto operator<=>(const Selector&) const = default;
  ROTA_FIELDS(label, values, negated)
};

/// Names the other tasks that a `--with` or an `--apart` is about: those that have the tag, on
/// workers with the same value of the label. Such a set of workers is a domain.
struct TagRule {
  std::string tag;  ///< A tag has the form `K=V`.
  std::string label = "name";

  std::string text() const;

  auto operator<=>(const TagRule&) const = default;
  ROTA_FIELDS(tag, label)
};

/// Returns the name of the worker's domain. A worker without the label is a domain of its own.
std::string domain_of(const Labels& worker, const std::string& label);

/// Holds a job's rules about place. Each list is sorted, so that equal rules compare equal.
struct Rules {
  std::vector<Selector> require;
  std::vector<Selector> prefer;
  std::vector<std::string> tolerate;
  std::vector<std::string> tags;
  std::vector<TagRule> with;
  std::vector<TagRule> apart;

  // These two return the first selector or taint that keeps the task off the worker, or null.
  const Selector* unmet(const Labels& labels) const;
  const std::string* untolerated(const Taints& taints) const;
  /// Says whether the worker may have the task, whatever else runs.
  bool admits(const Labels& labels, const Taints& taints) const {
    return unmet(labels) == nullptr && untolerated(taints) == nullptr;
  }
  /// Returns why the worker may not have the task, such as `--require zone=a` or `the taint slow`.
  /// The text is empty if the worker may have it.
  std::string objection(const Labels& labels, const Taints& taints) const;
  /// Returns how many of the preferences the worker meets.
  int preference(const Labels& labels) const;

  bool has_tag(const std::string& tag) const;
  /// Says whether other tasks can matter to this task's place, or this task to theirs.
  bool has_tag_rules() const { return !tags.empty() || !with.empty() || !apart.empty(); }
  /// Returns the first `--apart` that a task with these rules would break beside the other task, or
  /// null.
  const TagRule* shuns(const Labels& here, const Rules& other, const Labels& there) const;

  /// Returns each rule as its option's name and value.
  std::vector<std::pair<const char*, std::string>> options() const;
  /// Returns the rules as options, such as `--require zone=a --tag app=db`.
  std::string text() const;

  auto operator<=>(const Rules&) const = default;
  ROTA_FIELDS(require, prefer, tolerate, tags, with, apart)
};

/// Shares a set of rules, and compares them by value. A job without rules costs only a null
/// pointer.
class SharedRules {
 public:
  SharedRules() = default;
  /// Sorts the rules, and drops repeats.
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
