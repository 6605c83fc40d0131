#include "core/model/placeholders.hpp"

#include <algorithm>
#include <cctype>

#include "core/model/text.hpp"

namespace rota::inline model {
namespace {

constexpr auto npos = std::string_view::npos;

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view without_extension(std::string_view path) {
  const auto dot = path.find_last_of("./");
  return dot != npos && path[dot] == '.' ? path.substr(0, dot) : path;
}

std::string_view folder_of(std::string_view path) {
  while (path.size() > 1 && path.back() == '/') path.remove_suffix(1);
  const auto slash = path.rfind('/');
  return slash == npos ? "." : path.substr(0, std::max<std::size_t>(slash, 1));
}

bool is_word(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter >= 0x80;
  });
}

/// Returns the name in the `{name}` that opens `text`.
std::optional<std::string_view> opening_name(std::string_view text) {
  if (!text.starts_with('{')) return std::nullopt;
  const auto end = text.find_first_of("{}", 1);
  if (end == npos || text[end] != '}') return std::nullopt;
  return text.substr(1, end - 1);
}

/// Returns the name in the `{{name}}` that opens `text`.
std::optional<std::string_view> escaped_name(std::string_view text) {
  if (!text.starts_with("{{")) return std::nullopt;
  const auto name = opening_name(text.substr(1));
  return name && text.substr(name->size() + 3).starts_with('}') ? name : std::nullopt;
}

std::optional<std::string> percent_value(char letter, const JobRef& id) {
  switch (letter) {
    case 'j': return id.text();
    case 'A': return std::to_string(raw(id.job));
    case 'a': return std::to_string(id.index.value_or(0));
    case '%': return "%";
    default: return std::nullopt;
  }
}

/// Appends the value of the placeholder that opens `text`, or else its first character. Returns how
/// many characters of `text` it has used.
std::size_t replace_one(std::string_view text, const TaskValues& values, bool percents,
                        std::string& result) {
  if (percents && text.size() > 1 && text[0] == '%') {
    if (const auto value = percent_value(text[1], values.id)) {
      result += *value;
      return 2;
    }
  }
  if (values.id.index && text[0] == '{') {
    if (const auto name = escaped_name(text); name && (is_word(*name) || values.look_up(*name))) {
      result += text.substr(1, name->size() + 2);
      return name->size() + 4;
    }
    if (const auto name = opening_name(text)) {
      if (const auto value = values.look_up(*name)) {
        result += *value;
        return name->size() + 2;
      }
    }
  }
  result += text[0];
  return 1;
}

std::string replace_all(std::string_view text, const TaskValues& values, bool percents) {
  std::string result;
  while (!text.empty()) text.remove_prefix(replace_one(text, values, percents, result));
  return result;
}

}  // namespace

std::string TaskValues::item() const {
  return row != nullptr ? row->item(0) : std::to_string(id.index.value_or(0));
}

std::optional<std::string> TaskValues::look_up(std::string_view name) const {
  if (name == "index") return std::to_string(id.index.value_or(0));
  if (name.empty()) return item();
  if (name == ".") return std::string{without_extension(item())};
  if (name == "/") return std::string{base_name(item())};
  if (name == "//") return std::string{folder_of(item())};
  if (name == "/.") return std::string{without_extension(base_name(item()))};
  if (row == nullptr) return std::nullopt;
  if (name.starts_with("col:")) name.remove_prefix(4);
  auto column = std::ranges::find(row->columns, name);
  if (column == row->columns.end()) {
    const auto is_alike = [&](const std::string& other) {
      return lower_case(other) == lower_case(name);
    };
    if (std::ranges::count_if(row->columns, is_alike) == 1)
      column = std::ranges::find_if(row->columns, is_alike);
  }
  if (column == row->columns.end()) return std::nullopt;
  return std::string{row->cells[static_cast<std::size_t>(column - row->columns.begin())]};
}

std::string expand(std::string_view text, const TaskValues& values) {
  return replace_all(text, values, false);
}

std::string expand_path(std::string_view text, const TaskValues& values) {
  return replace_all(text, values, true);
}

std::string expand_pattern(std::string_view text, const TaskValues& values) {
  std::string result;
  while (!text.empty()) {
    std::string piece;
    const auto used = replace_one(text, values, true, piece);
    const bool is_placeholder = used > 1;
    result += is_placeholder ? escape_wildcards(piece) : piece;
    text.remove_prefix(used);
  }
  return result;
}

std::string escape_wildcards(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (std::string_view{"*?[]\\"}.find(letter) != npos) result += '\\';
    result += letter;
  }
  return result;
}

std::string column_variable(std::string column) {
  std::ranges::replace_if(
      column, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter < 0x80; }, '_');
  return "ROTA_COL_" + column;
}

std::vector<std::string_view> braced_names(std::string_view text) {
  std::vector<std::string_view> names;
  while (!text.empty()) {
    std::size_t used = 1;
    if (const auto escaped = escaped_name(text)) {
      used = escaped->size() + 4;
    } else if (const auto name = opening_name(text)) {
      names.push_back(*name);
      used = name->size() + 2;
    }
    text.remove_prefix(used);
  }
  return names;
}

}  // namespace rota::inline model
