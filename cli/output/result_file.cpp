#include "cli/output/result_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "client/task_rows.hpp"
#include "config/source.hpp"
#include "config/strings.hpp"
#include "core/model/errors.hpp"

namespace rota::cli {
namespace {

/// Python's `json` writes `NaN` and `Infinity`, which JSON lacks. This puts them in quotes, so that
/// a run which has diverged keeps its other fields.
std::string with_special_numbers_quoted(std::string_view text) {
  std::string json;
  for (bool is_in_text = false; !text.empty();) {
    std::size_t used = is_in_text && text[0] == '\\' ? 2 : 1;
    if (text[0] == '"') is_in_text = !is_in_text;
    std::string_view quote;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (is_in_text || !text.starts_with(word)) continue;
      used = word.size();
      quote = "\"";
    }
    json.append(quote).append(text.substr(0, used)).append(quote);
    text.remove_prefix(std::min(used, text.size()));
  }
  return json;
}

Json parse_result(const std::string& bytes) {
  static constexpr int deepest = 32;
  config::Source source{"the result file", bytes};
  const auto text = with_special_numbers_quoted(source.as_text().bytes());
  if (config::trimmed(text).empty()) throw InputError("the result file is empty");
  try {
    auto object = Json::parse(text, [](int depth, Json::parse_event_t, const Json&) {
      if (depth > deepest)
        throw InputError(fmt::format("the result file nests over {} levels", deepest));
      return true;
    });
    if (object.is_object()) return object;
    throw InputError(fmt::format("the result file is not a JSON object, but has the type {}",
                                 object.type_name()));
  } catch (const Json::parse_error& error) {
    // The library's message begins with its own code, and may quote all of a long text.
    const std::string_view message = error.what();
    const auto cause = message.substr(0, message.find("; last read"));
    throw InputError(fmt::format("the result file is not one JSON object: {}",
                                 cause.substr(cause.find(' ') + 1)));
  } catch (const Json::out_of_range&) {
    throw InputError("the result file has a number that is too large");
  }
}

}  // namespace

TaskResult read_result(const TaskRow& task) {
  const auto* result = client::final_result(task);
  if (result == nullptr || !result->file) return {};
  if (!result->file->problem.empty())
    return {.problem = "the result file " + result->file->problem};
  try {
    return {.object = parse_result(result->file->bytes)};
  } catch (const InputError& error) {
    return {.problem = error.what()};
  }
}

}  // namespace rota::cli
