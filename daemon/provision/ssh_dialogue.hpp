// What `rota provision ssh` and its attendant on a host say to each other, over ssh's standard
// input and output. A host may have another version of Rota, so this dialogue may only gain new
// words.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rota::daemon::ssh {

/// The head sends orders. An order travels as a line with its name and the length of its text, and
/// then that text, which may hold any bytes.
struct Order {
  std::string name;
  std::string text;

  std::string encoded() const;
  /// Removes the first order from `input`. Returns nothing if it has not all arrived, and throws
  /// `InputError` if the input is not an order.
  static std::optional<Order> take(std::string& input);
};

namespace order {
/// The text is the access file. The head sends it first, and again whenever it changes.
inline constexpr const char* access = "access";
/// The text is one word of the worker's command line.
inline constexpr const char* option = "option";
/// The text is a worker's tag. The attendant adopts the worker with that tag, or else starts it.
inline constexpr const char* start = "start";
/// This order is like `start`, but it starts nothing.
inline constexpr const char* adopt = "adopt";
/// The worker is to leave, as it does on TERM.
inline constexpr const char* leave = "leave";
}  // namespace order

/// The attendant sends news. Each piece is a line with a mark, which sets it apart from whatever
/// the user's login scripts print.
struct News {
  std::string name;
  std::string text;

  std::string encoded() const;
  static std::optional<News> parse(std::string_view line);
};

namespace news {
/// The attendant waits for its orders.
inline constexpr const char* ready = "ready";
/// A worker runs. The text says whether it was started or adopted.
inline constexpr const char* running = "running";
/// The text is a line of the worker's log.
inline constexpr const char* log = "log";
/// No worker runs any more. The text says how it ended.
inline constexpr const char* ended = "ended";
/// A later attendant has adopted the worker.
inline constexpr const char* replaced = "replaced";
}  // namespace news

/// Removes the first line from `input`, and returns it without its line break. A very long line
/// comes in pieces, so that `input` stays short.
std::optional<std::string> take_line(std::string& input);

}  // namespace rota::daemon::ssh
