// The files that print JSON share these parts. Only they include this header.
#pragma once

#include <nlohmann/json.hpp>

#include "core/messages/requests.hpp"

namespace rota::cli {

using Json = nlohmann::ordered_json;

std::string json_line(const Json& object);
void print_line(const Json& object);

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json text_or_null(std::string_view text);
/// Returns the seconds since 1970, or null.
Json seconds(std::optional<WallTime> time);
/// Turns thousandths into a number, which is an integer if it can be.
Json amount(std::int64_t milli);

Json json_of(const Resources& resources);
Json json_of(const Settings& settings);
Json json_of(const std::vector<JobRef>& ids);

/// Returns the task's cells by their columns. It is empty unless the task is a row of a table.
Json columns_of(const TaskRow& task);

}  // namespace rota::cli
