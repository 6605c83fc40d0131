#pragma once

#include <filesystem>
#include <unordered_set>

#include "actors/journal/store.hpp"

namespace rota::actors {

/// Removes the stored values that no job needs any more, a few at a time. Those are the results of
/// jobs that have gone, and the arguments that no job names and no client has pinned. Other
/// transactions may come between its steps.
class UnusedValues {
 public:
  UnusedValues(Store& store, const Path& folder);

  /// Returns whether more is to be done.
  bool step();

 private:
  /// Notes the arguments of the next few jobs. Returns whether more jobs are left.
  bool note_arguments();
  bool is_unused(const std::filesystem::directory_entry& file);

  Store& store_;
  std::filesystem::file_time_type began_ = std::filesystem::file_time_type::clock::now();
  std::filesystem::directory_iterator next_file_;
  std::optional<JobId> next_job_ = JobId{};  ///< It is unset once all the jobs have been seen.
  std::unordered_set<std::string> used_;
  bool has_seen_damage_ = false;  ///< A damaged job may need any argument.
};

}  // namespace rota::actors
