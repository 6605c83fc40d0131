#include "actors/journal/unused_values.hpp"

#include "actors/files/value_store.hpp"

namespace rota::actors {

UnusedValues::UnusedValues(Store& store, const Path& folder) : store_(store) {
  std::error_code missing;
  next_file_ = std::filesystem::directory_iterator{folder, missing};
}

bool UnusedValues::step() {
  constexpr int files_in_a_step = 16;
  const std::filesystem::directory_iterator end;
  if (next_file_ == end) return false;
  if (next_job_ && note_arguments()) return true;
  std::error_code ignored;
  for (int nth = 0; nth < files_in_a_step && next_file_ != end; ++nth) {
    if (is_unused(*next_file_)) remove(next_file_->path(), ignored);
    next_file_.increment(ignored);
  }
  return next_file_ != end;
}

bool UnusedValues::note_arguments() {
  constexpr int jobs_in_a_step = 500;
  const auto note = [this](const std::vector<StoredValue>& values) {
    for (const auto& value : values) used_.insert(value.name);
  };
  for (int nth = 0; nth < jobs_in_a_step && next_job_; ++nth) {
    const auto job = store_.next_job(*next_job_, /*only_unfinished=*/false);
    next_job_ = job ? std::optional{JobId{raw(job->id) + 1}} : std::nullopt;
    has_seen_damage_ = has_seen_damage_ || (job && job->damaged);
    if (!job || !job->options->calls) continue;
    const auto& calls = *job->options->calls;
    note(calls.setup->stored);
    note(calls.function->stored);
    if (const auto arguments = calls.has_stored_arguments ? store_.arguments_of(*job) : nullptr) {
      for (const auto& [position, values] : arguments->stored) note(values);
    }
  }
  return next_job_.has_value();
}

bool UnusedValues::is_unused(const std::filesystem::directory_entry& file) {
  const auto name = file.path().filename().string();
  if (const auto job = StoredValue::job_of_result(name)) return !store_.job(*job);
  std::error_code gone;
  const auto changed = std::filesystem::last_write_time(file.path(), gone);
  if (name.ends_with(partial_value_extension)) return changed + longest_pin < began_;
  return StoredValue::is_name(name) && !has_seen_damage_ && !used_.contains(name) &&
         changed < began_;
}

}  // namespace rota::actors
