// Python asks the library one thing at a time. A question and its answer are each a JSON object,
// with bytes beside it that JSON could not carry, or would be slow to.
#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/job.hpp"

namespace rota::binding {

using Json = nlohmann::json;

struct Question {
  Json fields;
  std::vector<std::string_view> parts;

  /// Returns the words of a command line, which the first part holds.
  std::vector<std::string> words() const {
    const auto all = split_words(parts.at(0));
    return {all.begin(), all.end()};
  }
};

struct Answer {
  Json fields = Json::object();
  std::string bytes;
};

/// Python keeps this form of a stored value without reading it.
inline Json json_of(const StoredValue& value) {
  return Json::array({value.name,
                      std::vector<std::uint8_t>{value.digest.begin(), value.digest.end()},
                      value.bytes});
}

inline StoredValue stored_value_of(const Json& json) {
  const auto digest = json.at(1).get<std::vector<std::uint8_t>>();
  return {.name = json.at(0).get<std::string>(),
          .digest = {digest.begin(), digest.end()},
          .bytes = json.at(2).get<std::int64_t>()};
}

/// Python names a job or a task by a pair, whose index may be null.
inline JobRef job_ref_of(const Json& pair) {
  JobRef ref{.job = JobId{pair.at(0).get<std::uint64_t>()}};
  if (!pair.at(1).is_null()) ref.index = pair.at(1).get<std::uint32_t>();
  return ref;
}

inline Json json_of(const JobRef& ref) {
  return Json::array({raw(ref.job), ref.index ? Json(*ref.index) : Json()});
}

}  // namespace rota::binding
