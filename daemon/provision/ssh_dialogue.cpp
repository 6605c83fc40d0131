#include "daemon/provision/ssh_dialogue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "core/model/errors.hpp"

namespace rota::daemon::ssh {
namespace {

constexpr std::string_view news_mark = "rota-ssh-attendant: ";
constexpr std::size_t longest_line_bytes = 4096;
constexpr std::size_t longest_order_bytes = std::size_t{1} << 20U;

}  // namespace

std::string Order::encoded() const { return fmt::format("{} {}\n{}", name, text.size(), text); }

std::optional<Order> Order::take(std::string& input) {
  const auto line_end = input.find('\n');
  if (line_end == std::string::npos && input.size() < longest_line_bytes) return std::nullopt;
  Order order;
  std::size_t length = 0;
  std::istringstream line{input.substr(0, line_end)};
  if (line_end == std::string::npos || !(line >> order.name >> length) ||
      length > longest_order_bytes)
    throw InputError("the input is not from `rota provision ssh`, which alone runs this command");
  if (input.size() - line_end - 1 < length) return std::nullopt;
  order.text = input.substr(line_end + 1, length);
  input.erase(0, line_end + 1 + length);
  return order;
}

std::string News::encoded() const { return fmt::format("{}{} {}\n", news_mark, name, text); }

std::optional<News> News::parse(std::string_view line) {
  // A login script may have left its last line unfinished.
  const auto mark = line.find(news_mark);
  if (mark == std::string_view::npos) return std::nullopt;
  line.remove_prefix(mark + news_mark.size());
  const auto name = line.substr(0, line.find(' '));
  return News{.name = std::string{name},
              .text = std::string{line.substr(std::min(name.size() + 1, line.size()))}};
}

std::optional<std::string> take_line(std::string& input) {
  const auto end = input.find('\n');
  if (end == std::string::npos && input.size() < longest_line_bytes) return std::nullopt;
  auto line = input.substr(0, std::min(end, longest_line_bytes));
  input.erase(0, line.size() + (end == line.size() ? 1 : 0));
  // The messages of ssh end with a carriage return too.
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

}  // namespace rota::daemon::ssh
