#include "daemon/report/page.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "cli/output/failures.hpp"
#include "cli/output/terminal.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/overhead/advice.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

std::string as_html(std::string_view text) {
  std::string html;
  for (const char letter : printable(text)) {
    if (std::string_view{"<>&\"'"}.find(letter) == std::string_view::npos) {
      html += letter;
    } else {
      html += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return html;
}

/// Builds the JSON that goes into the page's script element. It escapes `<`, which could end that
/// element. It writes text directly, because a JSON library's document would take several times the
/// memory for half a million bars.
class ScriptData {
 public:
  void raw(std::string_view json) { text_ += json; }
  void put(std::int64_t number) { text_ += fmt::format_int{number}.c_str(); }
  void put(Duration time) { put(time.count()); }
  void put(const std::string& text) {
    text_ += '"';
    for (const char letter : printable(text)) {
      if (letter == '"' || letter == '\\' || letter == '<') {
        text_ += fmt::format("\\u{:04x}", static_cast<int>(letter));
      } else {
        text_ += letter;
      }
    }
    text_ += '"';
  }

  /// Appends `"name":[...],` with one field of each item.
  template <class Items, class Field = std::identity>
  void column(std::string_view name, const Items& items, Field field = {}) {
    text_.append("\"").append(name).append("\":[");
    for (const auto& item : items) {
      put(std::invoke(field, item));
      text_ += ',';
    }
    if (!items.empty()) text_.pop_back();
    text_ += "],";
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// Appends one chart as a JSON object. Times are in microseconds, and a column of times holds the
/// step from each to the next.
void add_chart(const Chart& chart, ScriptData& data) {
  using Bar = Chart::Bar;
  const auto steps = [](auto field) {
    return [field, last = Duration{}](const auto& item) mutable {
      const Duration time = std::invoke(field, item);
      return time - std::exchange(last, time);
    };
  };
  data.raw("{");
  data.column("workerNames", chart.workers, &Chart::Worker::name);
  data.column("workerCpus", chart.workers, &Chart::Worker::cpus_milli);
  data.column("workerGpus", chart.workers, &Chart::Worker::gpus_milli);
  std::vector<std::pair<std::int64_t, std::uint32_t>> devices;
  for (const auto& worker : chart.workers) {
    for (const auto gpu : worker.gpus) devices.emplace_back(&worker - chart.workers.data(), gpu);
  }
  data.column("deviceWorker", devices, [](const auto& device) { return device.first; });
  data.column("deviceId", devices, [](const auto& device) { return device.second; });
  data.column("useBar", chart.gpu_uses, [&](const Chart::GpuUse& use) {
    return static_cast<std::int64_t>(use.bar - chart.left_out);
  });
  data.column("useGpu", chart.gpu_uses, &Chart::GpuUse::gpu);
  data.column("names", chart.names);
  data.column("id", chart.bars, &Bar::id);
  data.column("name", chart.bars, &Bar::name);
  data.column("worker", chart.bars, &Bar::worker);
  data.column("start", chart.bars, steps(&Bar::start));
  data.column("length", chart.bars, [](const Bar& bar) { return bar.end - bar.start; });
  data.column("wait", chart.bars, &Bar::wait);
  data.column("cpus", chart.bars, &Bar::cpus_milli);
  data.column("gpus", chart.bars, &Bar::gpus_milli);
  data.column("fate", chart.bars, [](const Bar& bar) { return raw(bar.fate); });
  data.column("backfilled", chart.bars, &Bar::backfilled);
  const bool has_transfers =
      std::ranges::any_of(chart.bars, [](const Bar& bar) { return bar.input_time > Duration{}; });
  const std::deque<Bar> none;
  const auto& staged = has_transfers ? chart.bars : none;
  data.column("inputTime", staged, &Bar::input_time);
  data.column("outputTime", staged, &Bar::output_time);
  data.column("fetched", staged, &Bar::fetched_bytes);
  data.column("cached", staged, &Bar::cached_bytes);
  data.column("sent", staged, &Bar::sent_bytes);
  data.column("queueTime", chart.queue_changes,
              steps([](const auto& change) { return change.first; }));
  data.column("queueChange", chart.queue_changes, [](const auto& change) { return change.second; });
  data.raw(fmt::format(R"("isLive":{},"from":{},"to":{}}})", chart.is_live, chart.from.count(),
                       chart.to.count()));
}

/// Escapes each text, and puts it in an element of its own.
std::string cells(const char* tag, const std::vector<std::string>& texts) {
  std::string html;
  for (const auto& text : texts) html += fmt::format("<{0}>{1}</{0}>", tag, as_html(text));
  return html;
}

std::string overhead_html(const Chart& chart) {
  const auto& account = chart.account;
  const auto& costs = account.costs;
  auto html = "<table class=\"terms\"><tr>" +
              cells("th", {"Term", "Time", "Each task", "Share", ""}) + "</tr>\n";
  const auto add = [&](const char* kind, const char* name, double seconds) {
    const double share = costs.busy_s() > 0 ? 100 * seconds / costs.busy_s() : 0;
    html += fmt::format(
        "<tr class=\"{}\">{}<td><div class=\"share\" style=\"width:{:.1f}%\"></div></td></tr>\n",
        kind,
        cells("td",
              {name, cost_text(seconds),
               account.tasks > 0 ? cost_text(seconds / static_cast<double>(account.tasks)) : "-",
               fmt::format("{:.1f}%", share)}),
        share);
  };
  for (const auto term : all_terms) {
    add("term", name_of(term), costs.busy_s(term));
    for (const auto work : all_work) {
      if (term_of(work) == term) add("part", name_of(work), costs.busy_s(work));
    }
  }
  add("term", "total", costs.busy_s());
  return html + "</table>\n" + cells("p", chart.overhead_notes);
}

/// The first row is the header.
std::string table_html(const std::vector<std::vector<std::string>>& rows) {
  std::string html = "<table>";
  for (const auto& row : rows)
    html += "<tr>" + cells(&row == rows.data() ? "th" : "td", row) + "</tr>\n";
  return html + "</table>";
}

std::string failures_html(const client::Failures& failures) {
  constexpr std::size_t most_groups = 50;
  if (failures.groups.empty())
    return cells("p", {"No task has failed, timed out or been cancelled."});
  std::string html;
  for (const auto& group :
       std::span{failures.groups}.first(std::min(failures.groups.size(), most_groups))) {
    html += "<div class=\"failure\"><p>" + cells("strong", {cli::failure_heading(group)});
    if (group.tasks.size() > 1) html += " " + cells("code", {cli::short_ids_text(group.tasks)});
    html += "</p><pre>";
    for (const auto& line : cli::stderr_lines(group)) html += as_html(line) + "\n";
    html += "</pre></div>\n";
  }
  if (failures.has_more || failures.groups.size() > most_groups)
    html +=
        cells("p", {"There are more failures than these: `rota show ID` groups those of one job."});
  return html;
}

std::string jobs_html(const Page& page) {
  if (page.jobs.empty()) return {};
  return fmt::format(
      "<h2>Jobs</h2>\n<div id=\"jobs\">{}</div>\n<h2>Failures</h2>\n<div id=\"failures\">{}</div>",
      table_html(page.jobs), failures_html(page.failures));
}

/// Reads one of the page's parts, which are installed beside `rotad`.
std::string installed(const char* name) {
  const auto path = os::library_folder() / "report" / name;
  auto text = os::try_read_file(path);
  if (!text) os::throw_system_error("cannot read " + path.string());
  return std::move(*text);
}

std::string render(const Page& page) {
  ScriptData data;
  std::string choices;
  std::string overheads;
  for (const auto& chart : page.charts) {
    data.raw(data.text().empty() ? "" : ",");
    add_chart(chart, data);
    choices += cells("option", {chart.label});
    overheads += fmt::format("<div class=\"of-chart\"{}>{}</div>\n",
                             overheads.empty() ? "" : " hidden", overhead_html(chart));
  }
  // The template is filled in one pass, so a user's text is never taken for a field of it.
  return fmt::format(
      fmt::runtime(installed("page.html")), fmt::arg("title", as_html(page.title)),
      fmt::arg("notes", cells("p", page.notes)), fmt::arg("choices", choices),
      fmt::arg("overheads", overheads), fmt::arg("jobs", jobs_html(page)),
      fmt::arg("comparison", cells("p", {page.comparison_note}) + table_html(page.comparison)),
      fmt::arg("data", data.text()), fmt::arg("style", installed("page.css")),
      fmt::arg("script", installed("layout.js") + installed("page.js")));
}

}  // namespace

void add_to_page(Chart chart, Page& page) {
  if (chart.left_out > 0) {
    page.notes.push_back(
        fmt::format("{}: the charts show the last {} starts, and leave out the {} before them.",
                    chart.label, chart.bars.size(), chart.left_out));
    cli::warn(page.notes.back());
  }
  page.charts.push_back(std::move(chart));
}

PageFile::PageFile(const std::string& path)
    : name_(printable(path)),
      file_(path == "-" ? os::Fd{dup(STDOUT_FILENO)}
                        : os::try_open(path, O_WRONLY | O_CREAT, 0666)),
      is_stdout_(path == "-") {
  if (!file_) throw InputError("cannot write " + name_ + ": " + os::system_error_text());
}

void PageFile::write(const Page& page) {
  const auto html = render(page);
  // The truncation fails for a pipe or a device, which has no length.
  if (!is_stdout_) std::ignore = ftruncate(file_.get(), 0);
  if (!os::write_all(file_.get(), html)) os::throw_system_error("cannot write " + name_);
}

}  // namespace rota::daemon
