#include "cli/commands/inputs.hpp"

#include <fmt/core.h>

#include <bit>
#include <map>

#include "cli/output/terminal.hpp"
#include "core/model/errors.hpp"
#include "core/model/staging.hpp"
#include "core/model/text.hpp"

namespace rota::cli {
namespace {

class InputFinder {
 public:
  explicit InputFinder(client::Client& client) : client_(client) {}

  void add(const Program& program) {
    const auto& options = *program.options;
    const auto is_fixed = [](const std::string& text) {
      return text.find_first_of("{%") == std::string::npos;
    };
    const bool are_shared = is_fixed(options.cwd) &&
                            std::ranges::all_of(options.staging->inputs, [&](const auto& input) {
                              return is_fixed(input.path + input.name);
                            });
    for (Position position = 0; position < (are_shared ? 1 : options.indices.tasks()); ++position) {
      const auto inputs = inputs_of(program, JobId{}, position);
      if (const auto fault = fault_in_inputs(inputs); !fault.empty()) throw InputError(fault);
      if (!options.dependencies.empty()) continue;
      auto& places = tasks_.emplace_back(&options, std::vector<std::size_t>{}).second;
      for (const auto& input : inputs) {
        places.push_back(places_.try_emplace(input.path, places_.size()).first->second);
        if (!input.pattern.empty()) patterns_[input.path] = input.pattern;
      }
      if (places_.size() >= most_paths_to_find) ask();
    }
  }

  /// Returns the instance's path.
  std::string ask() {
    FindInputs question{.paths = std::vector<std::string>(places_.size()),
                        .patterns = std::exchange(patterns_, {})};
    for (const auto& [path, place] : std::exchange(places_, {})) question.paths[place] = path;
    const auto answer = client_.ask(std::move(question));
    if (!answer.problems.empty()) {
      throw InputError(answer.problems.front().second +
                       (client_.destination().is_local() ? "" : " on the instance's machine") +
                       (answer.problems.size() > 1 ? ", and it is not the only one" : ""));
    }
    for (const auto& [options, places] : std::exchange(tasks_, {})) {
      std::int64_t bytes = 0;
      for (const auto place : places)
        bytes += place < answer.bytes.size() ? answer.bytes[place] : 0;
      largest_[options] = std::max(largest_[options], bytes);
    }
    return answer.home;
  }

  /// The most that a task with those options is known to fetch.
  std::int64_t largest_of(const JobOptions& options) { return largest_[&options]; }

 private:
  client::Client& client_;
  std::map<std::string, std::size_t> places_;  ///< In the next question.
  std::map<std::string, std::string> patterns_;
  std::vector<std::pair<const JobOptions*, std::vector<std::size_t>>> tasks_;
  std::map<const JobOptions*, std::int64_t> largest_;
};

/// Returns a warning if it is all of them, and then leaves the job to whichever may join.
std::string avoid_small_disks(const WorkerList& workers, std::int64_t input_bytes,
                              Request& request) {
  std::int64_t too_small_bytes = 0;
  bool is_any_left = false;
  for (const auto& worker : workers.rows) {
    const auto& info = worker.info;
    if (!request.suits(info.capacity) || !request.rules->admits(info.labels, info.taints)) continue;
    const auto bytes = info.capacity.disk_bytes;
    bytes > 0 && bytes < input_bytes ? void(too_small_bytes = std::max(too_small_bytes, bytes))
                                     : void(is_any_left = true);
  }
  if (too_small_bytes == 0) return {};
  if (!is_any_left)
    return fmt::format(
        "a task's inputs take {}, and no worker that could run it has that much disk",
        size_text(input_bytes));
  // Rounded down, so that jobs with much the same inputs share a shape.
  const auto rounded =
      static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(input_bytes)));
  request.worker_disk_bytes = std::max(rounded, too_small_bytes + 1);
  return {};
}

}  // namespace

void settle_inputs(client::Client& client, std::vector<NewJob>& jobs) {
  const auto stages = [](const NewJob& job) { return job.program.options->staging != nullptr; };
  if (std::ranges::none_of(jobs, stages)) return;
  // With `--at`, the files are still where the submitter is.
  const auto& destination = client.destination();
  std::optional<client::Client> top;
  if (!destination.at.empty())
    top.emplace(client::Destination{destination.folder, destination.access_file});
  InputFinder finder{top ? *top : client};
  for (const auto& job : jobs) {
    if (stages(job)) finder.add(job.program);
  }
  const auto home = finder.ask();
  const auto workers = client.ask(ListWorkers{});
  std::map<Shared<JobOptions>, Shared<JobOptions>> settled;
  std::string warning;
  for (auto& job : jobs) {
    if (!stages(job)) continue;
    auto& known = settled[job.program.options];
    if (!known) {
      auto options = *job.program.options;
      options.staging = share(Staging{options.staging->inputs, options.staging->outputs, home});
      warning = std::max(
          warning,
          avoid_small_disks(workers, finder.largest_of(*job.program.options), options.request));
      known = share(std::move(options));
    }
    job.program.options = known;
  }
  if (!warning.empty()) warn(warning);
}

}  // namespace rota::cli
