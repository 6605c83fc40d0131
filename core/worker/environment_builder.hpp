#pragma once

#include <bitset>

#include "core/model/job.hpp"

namespace rota::worker {

/// Writes one task's environment into a single allocation. The variables come in three steps: those
/// of `--env`, then Rota's own, and then the submitter's. An earlier step overrules a later one.
class EnvironmentBuilder {
 public:
  /// `inherited` has the submitter's variables, and must outlive the builder.
  explicit EnvironmentBuilder(const Words& inherited);

  /// Adds a `NAME=VALUE` of `--env`, unless that name has been added.
  void add_stated(std::string_view variable);
  /// Adds one of Rota's own variables, unless it is too long for Linux to pass on.
  void add_own(std::string_view name, std::string_view value);
  void add_own(std::string_view variable);
  void add_inherited();
  std::string_view so_far() const { return words_; }
  /// Adds the defaults that limit libraries to so many threads, and returns the environment.
  Words finish(std::int64_t threads);

 private:
  static constexpr std::size_t name_bits = 512;

  static std::size_t bit_of(std::string_view name);
  /// Says whether the name is among the variables in the first so many bytes.
  bool has(std::string_view name, std::size_t bytes) const;
  void note_name(std::string_view name);

  const Words& inherited_;
  Words words_;
  std::size_t stated_bytes_ = 0;
  /// A name whose bit is not set here has not been added, which spares most names a search.
  std::bitset<name_bits> names_;
  bool sets_threads_ = false;  ///< Some variable says how many threads a library may start.
};

}  // namespace rota::worker
