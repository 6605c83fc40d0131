// A call's function, its arguments and its result are payloads. Only Python reads their bytes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/ids.hpp"

namespace rota::inline model {

/// A payload carries at most this much itself. Python puts anything larger in stored values.
inline constexpr std::size_t most_payload_bytes = std::size_t{256} << 10U;

/// Names a file in the folder `values` of an instance.
struct StoredValue {
  /// An argument is named by its digest, and a result by its job and a random number. Between a
  /// worker's stager and its keepers, this is a path on that machine.
  std::string name;
  std::string digest;
  std::int64_t bytes = 0;

  static StoredValue of_argument(std::string digest, std::int64_t bytes);
  static std::string name_for_result(JobId job, std::uint64_t random);
  /// Returns the job whose result has that name, or nothing if the name is not a result's.
  static std::optional<JobId> job_of_result(std::string_view name);
  /// Says whether a stored value may have that name, which then cannot lead out of its folder.
  static bool is_name(std::string_view name);

  bool is_sound() const { return is_name(name) && bytes >= 0; }
  ROTA_FIELDS(name, digest, bytes)
};

struct Payload {
  std::string bytes;
  std::vector<StoredValue> stored;  ///< The bytes refer to these by their places.

  bool is_sound() const;
  ROTA_FIELDS(bytes, stored)
};

/// Holds the arguments of each of a job's calls, in little more memory than their bytes take.
struct PayloadList {
  std::string bytes;
  std::vector<std::uint32_t> ends;  ///< The bytes of each payload end here.
  std::map<Position, std::vector<StoredValue>> stored;

  std::size_t size() const { return ends.size(); }
  Payload at(Position position) const;
  void push_back(std::string_view more, std::vector<StoredValue> values);
  /// Appends one payload of the other list.
  void add_from(const PayloadList& other, Position position);
  bool is_valid() const;
  ROTA_FIELDS(bytes, ends, stored)
};

}  // namespace rota::inline model
