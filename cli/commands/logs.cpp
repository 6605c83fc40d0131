// `rota logs`.
#include <fmt/format.h>
#include <poll.h>

#include <list>

#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/log_printer.hpp"
#include "cli/output/terminal.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/clocks.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

using LogStep = client::LogReader::Step;

client::LogRequest parse_log_request(const config::Options& options) {
  if (options.has("stderr") && options.has("both"))
    throw InputError("give --stderr or --both, not both");
  client::LogRequest request{
      .streams = {!options.has("stderr"), options.has("stderr") || options.has("both")},
      .follow = options.has("follow"),
      .wants_ends = options.has("follow") || options.has("tag")};
  const auto count = [&](const char* name, std::int64_t least) {
    return static_cast<std::uint32_t>(config::parse_integer(
        fmt::format("--{}", name), options.get(name).value_or(""), least, INT32_MAX));
  };
  if (options.has("attempt")) request.attempt = count("attempt", 1);
  if (options.has("tail")) request.tail = {.lines = count("tail", 0)};
  return request;
}

/// Reads the output of several jobs, and says once if stderr has something that is not shown.
class LogsOfJobs {
 public:
  LogsOfJobs(client::Client& client, client::LogRequest request, LogPrinter& printer)
      : client_(client), request_(std::move(request)), printer_(printer) {}

  void print_in_turn(const std::vector<Target>& targets) {
    std::uint64_t left_out_bytes = 0;
    for (const auto& target : targets) {
      request_.target = target;
      client::LogReader reader{client_, request_, files_, printer_};
      while (reader.read(/*may_wait=*/false) != LogStep::done) flush_output();
      printer_.finish();
      left_out_bytes += reader.left_out_bytes();
    }
    point_to_stderr(left_out_bytes);
  }

  void follow(const std::vector<Target>& targets) {
    os::raise_descriptor_limit();
    std::list<client::LogReader> readers;
    for (const auto& target : targets) {
      request_.target = target;
      readers.emplace_back(client_, request_, files_, printer_);
    }
    for (auto began = os::steady_now(); !readers.empty();) {
      const bool may_wait = readers.size() == 1 && !readers.front().must_be_polled();
      bool has_more = may_wait;
      readers.remove_if([&](client::LogReader& reader) {
        const auto step = reader.read(may_wait);
        flush_output();
        point_to_stderr(reader.left_out_bytes());
        has_more = has_more || step == LogStep::has_more;
        return step == LogStep::done;
      });
      if (!has_more && !readers.empty()) pause_after(os::steady_now() - began);
      if (!has_more || may_wait) began = os::steady_now();
    }
    printer_.finish();
  }

 private:
  /// Polling should take no more than a tenth of the instance's time.
  static void pause_after(Duration round) {
    using namespace std::chrono_literals;
    poll(nullptr, 0, os::poll_timeout_ms(std::clamp<Duration>(10 * round, 100ms, 5s)));
  }

  void point_to_stderr(std::uint64_t bytes) {
    if (request_.streams[raw(Stream::err)] || bytes == 0 || std::exchange(has_pointed_, true))
      return;
    complain(fmt::format(
        "this leaves out {}{} of stderr: --stderr shows that, and --both shows all",
        request_.follow ? "at least " : "", size_text(static_cast<std::int64_t>(bytes))));
  }

  client::Client& client_;
  client::LogRequest request_;
  LogPrinter& printer_;
  client::LogFiles files_;
  bool has_pointed_ = false;
};

}  // namespace

int logs_command(const Invocation& call) {
  const auto request = parse_log_request(call.options);
  const auto selector = parse_required_selector(call);
  const auto client = connect(call.destination());
  const auto targets = client::choose_tasks(*client, selector);
  LogPrinter printer{{.tags_lines = call.options.has("tag"),
                      .mixes_tasks = request.follow && !targets[0].index,
                      .mixes_jobs = request.follow && targets.size() > 1}};
  LogsOfJobs logs{*client, request, printer};
  if (request.follow) {
    logs.follow(targets);
  } else {
    logs.print_in_turn(targets);
  }
  if (request.attempt && !printer.has_printed())
    complain(fmt::format(
        "{} has no output from attempt {}",
        targets.size() == 1 ? JobRef{targets[0].first, targets[0].index}.text() : selector.text,
        *request.attempt));
  return 0;
}

}  // namespace rota::cli
