#include "cli/output/result_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "client/task_rows.hpp"
#include "config/source.hpp"
#include "config/strings.hpp"
#include "core/model/errors.hpp"

namespace rota::cli {
namespace {

/// Says whether the word is a number that Python's `json` writes, but the parser would refuse or
/// round: JSON lacks `NaN` and `Infinity`, and a seed or a hash may have over 64 bits.
bool is_special_number(std::string_view word) {
  if (word == "NaN" || word == "Infinity" || word == "-Infinity") return true;
  const auto overflows = [&](auto number) {
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    return error == std::errc::result_out_of_range && end == word.data() + word.size();
  };
  return word.starts_with('-') ? overflows(std::int64_t{}) : overflows(std::uint64_t{});
}

/// Puts such numbers in quotes, so that they keep their digits and their file stays readable.
std::string with_special_numbers_quoted(std::string_view text) {
  std::string json;
  for (bool is_in_text = false; !text.empty();) {
    const std::size_t escape = text[0] == '\\' ? 2 : 1;
    const auto length = is_in_text ? escape : text.find_first_of("\"{}[]:, \t\r\n");
    const auto piece = text.substr(0, std::max<std::size_t>(length, 1));
    const std::string_view quote = is_special_number(piece) ? "\"" : "";
    json.append(quote).append(piece).append(quote);
    if (piece == "\"") is_in_text = !is_in_text;
    text.remove_prefix(piece.size());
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
