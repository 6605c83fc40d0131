#pragma once

#include <deque>
#include <map>
#include <typeinfo>

#include "actors/journal/database.hpp"
#include "core/model/job.hpp"

namespace rota::actors {

/// The journal's options, environments and sweep tables. Equal ones are stored once, and stay
/// shared in memory when they are read.
class Blobs {
 public:
  explicit Blobs(Database& database) : database_(database) {}

  /// Returns its id, which is never 0. It needs an open transaction.
  std::int64_t store(const std::string& bytes);
  /// Null for a blob that is missing or cannot be read.
  template <class T>
  Shared<T> read(std::int64_t id);

  /// For when ids may be given out again.
  void forget() { known_.clear(); }
  /// From now on, a blob on a broken page counts as missing, and throws nothing.
  void pass_over_broken_pages() { passes_over_broken_pages_ = true; }

 private:
  Database& database_;
  std::map<std::int64_t, std::pair<const std::type_info*, std::weak_ptr<const void>>> known_;
  std::size_t prune_at_ = 0;
  std::deque<std::shared_ptr<const void>> recent_;  ///< It keeps these alive.
  bool passes_over_broken_pages_ = false;
};

}  // namespace rota::actors
