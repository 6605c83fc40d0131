#include "client/inputs.hpp"

#include <fmt/core.h>

#include <bit>
#include <map>

#include "core/model/errors.hpp"
#include "core/model/staging.hpp"
#include "core/model/text.hpp"

namespace rota::client {
namespace {

bool has_placeholders(const std::string& text) {
  return text.find_first_of("{%") != std::string::npos;
}

/// Says whether every task of a job with these options has the same inputs.
bool tasks_share_inputs(const JobOptions& options) {
  return !has_placeholders(options.process.cwd) &&
         std::ranges::none_of(options.staging->inputs, [](const auto& input) {
           return has_placeholders(input.path) || has_placeholders(input.name);
         });
}

/// Asks an instance whether tasks' inputs exist and how large they are, many paths at a time.
class InputFinder {
 public:
  explicit InputFinder(Client& client) : client_(client) {}

  /// Adds the inputs of the program's tasks to the next question, and asks whenever that is full.
  void add(const Program& program) {
    const auto& options = *program.options;
    const Position tasks = tasks_share_inputs(options) ? 1 : options.indices.tasks();
    for (Position position = 0; position < tasks; ++position) {
      const auto inputs = inputs_of(program, JobId{}, position);
      if (const auto fault = fault_in_inputs(inputs); !fault.empty()) throw InputError(fault);
      if (!options.dependencies.empty()) continue;
      TaskInputs task{.options = &options};
      for (const auto& input : inputs) {
        task.path_numbers.push_back(
            path_numbers_.try_emplace(input.path, path_numbers_.size()).first->second);
        if (!input.pattern.empty()) patterns_[input.path] = input.pattern;
      }
      tasks_.push_back(std::move(task));
      if (path_numbers_.size() >= most_paths_to_find) ask();
    }
  }

  /// Asks about the paths that were added since the last question. Returns the instance's path.
  std::string ask() {
    FindInputs question{.paths = std::vector<std::string>(path_numbers_.size()),
                        .patterns = std::exchange(patterns_, {})};
    for (const auto& [path, number] : std::exchange(path_numbers_, {}))
      question.paths[number] = path;
    const auto answer = client_.ask(std::move(question));
    if (!answer.problems.empty()) {
      throw InputError(answer.problems.front().second +
                       (client_.destination().is_local() ? "" : " on the instance's machine") +
                       (answer.problems.size() > 1 ? ", and it is not the only one" : ""));
    }
    for (const auto& task : std::exchange(tasks_, {})) {
      std::int64_t bytes = 0;
      for (const auto number : task.path_numbers)
        bytes += number < answer.bytes.size() ? answer.bytes[number] : 0;
      auto& largest = largest_bytes_[task.options];
      largest = std::max(largest, bytes);
    }
    return answer.home;
  }

  /// Returns the most bytes that a task with those options is known to fetch.
  std::int64_t largest_input_bytes(const JobOptions& options) { return largest_bytes_[&options]; }

 private:
  struct TaskInputs {
    const JobOptions* options = nullptr;
    std::vector<std::size_t> path_numbers;
  };

  Client& client_;
  // These three make up the next question. A path's number is its position there.
  std::map<std::string, std::size_t> path_numbers_;
  std::map<std::string, std::string> patterns_;
  std::vector<TaskInputs> tasks_;

  std::map<const JobOptions*, std::int64_t> largest_bytes_;
};

/// Keeps the request off the workers whose disk cannot hold the inputs. If that would leave no
/// worker, the request stays as it is, and the result is a warning.
std::string avoid_small_disks(const WorkerList& workers, std::int64_t input_bytes,
                              Request& request) {
  std::int64_t too_small_bytes = 0;
  bool is_any_left = false;
  for (const auto& worker : workers.rows) {
    const auto& info = worker.info;
    if (!request.suits(info.capacity) || !request.rules->admits(info.labels, info.taints)) continue;
    const auto bytes = info.capacity.disk_bytes;
    if (bytes > 0 && bytes < input_bytes) {
      too_small_bytes = std::max(too_small_bytes, bytes);
    } else {
      is_any_left = true;
    }
  }
  if (too_small_bytes == 0) return {};
  if (!is_any_left)
    return fmt::format(
        "a task's inputs take {}, and no worker that could run it has that much disk",
        size_text(input_bytes));
  // The size is rounded down, so that jobs with much the same inputs share a shape.
  const auto rounded =
      static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(input_bytes)));
  request.worker_disk_bytes = std::max(rounded, too_small_bytes + 1);
  return {};
}

}  // namespace

void settle_inputs(Client& client, std::vector<NewJob>& jobs, const Warn& warn) {
  const auto stages = [](const NewJob& job) { return job.program.options->staging != nullptr; };
  if (std::ranges::none_of(jobs, stages)) return;
  // With `--at`, the files are still where the submitter is.
  const auto& destination = client.destination();
  std::optional<Client> top;
  if (!destination.at.empty()) top.emplace(destination.top());
  InputFinder finder{top ? *top : client};
  for (const auto& job : jobs) {
    if (stages(job)) finder.add(job.program);
  }
  const auto home = finder.ask();
  const auto workers = client.ask(ListWorkers{});
  // Jobs that share their options go on sharing them.
  std::map<Shared<JobOptions>, Shared<JobOptions>> settled;
  std::string warning;
  for (auto& job : jobs) {
    if (!stages(job)) continue;
    auto& known = settled[job.program.options];
    if (!known) {
      auto options = *job.program.options;
      options.staging = share(Staging{
          .inputs = options.staging->inputs, .outputs = options.staging->outputs, .home = home});
      warning = std::max(
          warning, avoid_small_disks(workers, finder.largest_input_bytes(*job.program.options),
                                     options.request));
      known = share(std::move(options));
    }
    job.program.options = known;
  }
  if (!warning.empty()) warn(warning);
}

}  // namespace rota::client
