#include "core/model/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

namespace rota::inline model {
namespace {

/// Returns the length of the printable UTF-8 character that opens `text`, or 0.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  std::uint32_t code = lead & (0xffU >> (length + 1));
  for (const char byte : text.substr(1, length - 1)) {
    if ((static_cast<unsigned char>(byte) & 0xc0U) != 0x80) return 0;
    code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  // The code points below these bounds are C1 controls or overlong forms.
  constexpr std::array<std::uint32_t, 5> least{0, 0, 0xa0, 0x800, 0x10000};
  // These code points reverse the text that follows them, on the terminals that obey them.
  const bool is_override = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code >= least[length] && !is_override ? length : 0;
}

}  // namespace

std::string milli_text(std::int64_t amount_milli) {
  return fmt::format("{}", static_cast<double>(amount_milli) / whole);
}

std::string size_text(std::int64_t bytes) {
  if (bytes == 0) return "0";
  constexpr std::string_view units = "BKMGTP";
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  auto number = fmt::format("{:.1f}", amount);
  if (number.ends_with(".0")) number.resize(number.size() - 2);
  return number + units[unit];
}

std::string duration_text(Duration length) {
  using namespace std::chrono_literals;
  if (length == endless) return "none";
  static constexpr std::array<std::pair<Duration, const char*>, 6> units{
      {{24h, "d"}, {1h, "h"}, {1min, "m"}, {1s, "s"}, {1ms, "ms"}, {1us, "us"}}};
  std::string result;
  for (const auto& [unit, suffix] : units) {
    if (length >= unit) result += fmt::format("{}{}", length / unit, suffix);
    length %= unit;
  }
  return result.empty() ? "0s" : result;
}

std::string amount_text(std::string_view name, std::int64_t amount) {
  if (name == "mem" || name == "disk")
    return size_text(amount) + (name == "mem" ? " of memory" : " of disk");
  if (name != "cpus" && name != "gpus") return fmt::format("{} {}", amount, printable(name));
  return fmt::format("{} {}{}", milli_text(amount), name == "cpus" ? "CPU" : "GPU",
                     amount == whole ? "" : "s");
}

std::string resources_text(const Resources& resources) {
  std::string result;
  const auto add = [&](std::string_view name) {
    const auto amount = resources.amount_of(name);
    if (amount != 0) result += (result.empty() ? "" : ", ") + amount_text(name, amount);
  };
  for (const char* name : {"cpus", "gpus", "mem", "disk"}) add(name);
  for (const auto& entry : resources.named) add(entry.first);
  return result.empty() ? "nothing" : result;
}

std::string request_text(const Request& request) {
  return resources_text(request.each) +
         (request.nodes > 1 ? fmt::format(" on each of {} workers", request.nodes) : "");
}

std::string lower_case(std::string_view text) {
  std::string result{text};
  for (auto& letter : result)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return result;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto length = printable_length(text);
    if (length > 0) {
      result += text.substr(0, length);
    } else if (text[0] == '\n' || text[0] == '\t') {
      result += text[0] == '\n' ? "\\n" : "\\t";
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 200;
  return fmt::format("'{}{}'", printable(text.substr(0, longest)),
                     text.size() > longest ? "..." : "");
}

std::string hex_text(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const char letter : text)
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3U;
  return hash;
}

}  // namespace rota::inline model
