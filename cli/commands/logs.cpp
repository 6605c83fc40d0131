// `rota logs`.
#include <fcntl.h>
#include <fmt/core.h>

#include <set>

#include "cli/commands/commands.hpp"
#include "client/output.hpp"
#include "config/units.hpp"
#include "core/model/text.hpp"

namespace rota::cli {
namespace {

/// Prints one stream of a job's output, whether the instance has it or it went to files.
class LogPrinter {
 public:
  LogPrinter(client::Client& client, Stream stream, std::optional<std::uint32_t> attempt)
      : client_(client), stream_(stream), attempt_(attempt) {}

  void print_page(const OutputPage& page) {
    for (const auto& piece : page.pieces) {
      handle(
          piece,
          [&](const OutputPage::Text& text) {
            print(text.bytes);
            printed_text_ = true;
          },
          [](const OutputPage::Restart& restart) {
            complain(
                fmt::format("{} runs again: attempt {}", restart.task.text(), restart.attempt));
          },
          [&](const OutputPage::Close& close) { on_task_closed(close); });
    }
    flush_output();
  }

  bool has_found_output() const { return printed_text_ || !printed_files_.empty(); }

 private:
  void on_task_closed(const OutputPage::Close& close) {
    const auto& task = close.task;
    if (task.attempts.empty()) {
      complain(fmt::format("{} has no output: it is {}, and has not run", task.id.text(),
                           name_of(task.state)));
      return;
    }
    const auto path = client::output_file_of(client_, task, stream_, attempt_, hosts_);
    if (!path.empty() && printed_files_.insert(path).second) print_file(task, path);
    if (close.cut_bytes > 0) {
      warn(fmt::format(
          "the output of {} is cut here: {} more was purged, or printed past the output-limit "
          "(--output keeps all)",
          task.id.text(), size_text(static_cast<std::int64_t>(close.cut_bytes))));
    }
  }

  static void print_file(const TaskRow& task, const std::string& path) {
    const auto file =
        std::filesystem::is_regular_file(path) ? os::try_open(path, O_RDONLY) : os::Fd{};
    if (!file) {
      warn(fmt::format("the output of {} went to {}, which cannot be read from here",
                       task.id.text(), printable(path)));
      return;
    }
    for (std::string bytes; os::read_some(file.get(), bytes, SIZE_MAX) > 0; bytes.clear())
      print(bytes);
  }

  client::Client& client_;
  Stream stream_;
  std::optional<std::uint32_t> attempt_;
  client::WorkerHosts hosts_;
  std::set<std::string> printed_files_;  ///< Several tasks may have written to one file.
  bool printed_text_ = false;
};

}  // namespace

int logs_command(const Invocation& call) {
  const auto stream = call.options.has("stderr") ? Stream::err : Stream::out;
  ReadOutput request{.job = config::parse_job_ref(call.operands[0]),
                     .streams = {stream == Stream::out, stream == Stream::err},
                     .follow = call.options.has("follow")};
  if (const auto attempt = call.options.get("attempt")) {
    request.attempt =
        static_cast<std::uint32_t>(config::parse_integer("--attempt", *attempt, 1, INT32_MAX));
  }
  const auto client = connect(call.destination());
  LogPrinter printer{*client, stream, request.attempt};
  client::for_each_output_page(*client, request,
                               [&](const OutputPage& page) { printer.print_page(page); });
  if (request.attempt && !printer.has_found_output())
    complain(fmt::format("{} has no output from attempt {}", request.job.text(), *request.attempt));
  return 0;
}

}  // namespace rota::cli
