#include "cli/inputs.hpp"

#include <map>

#include "core/model/errors.hpp"
#include "core/model/staging.hpp"

namespace rota {
namespace {

class InputFinder {
 public:
  explicit InputFinder(Client& client) : client_(client) {}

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
      for (const auto& input : inputs) paths_.insert(input.path);
      if (paths_.size() >= most_paths_to_find) ask();
    }
  }

  /// Returns the instance's path.
  std::string ask() {
    auto answer =
        client_.ask<InputsFound>(FindInputs{{}, {paths_.begin(), paths_.end()}}, Role::depot);
    paths_.clear();
    if (answer.problems.empty()) return answer.home;
    throw InputError(answer.problems.front().second +
                     (client_.destination().is_local() ? "" : " on the instance's machine") +
                     (answer.problems.size() > 1 ? ", and it is not the only one" : ""));
  }

 private:
  Client& client_;
  std::set<std::string> paths_;
};

}  // namespace

void settle_inputs(Client& client, std::vector<NewJob>& jobs) {
  const auto stages = [](const NewJob& job) { return job.program.options->staging != nullptr; };
  if (std::ranges::none_of(jobs, stages)) return;
  // With `--at`, the files are still where the submitter is.
  const auto& destination = client.destination();
  std::optional<Client> top;
  if (!destination.at.empty())
    top.emplace(Destination{destination.folder, destination.access_file});
  InputFinder finder{top ? *top : client};
  for (const auto& job : jobs) {
    if (stages(job)) finder.add(job.program);
  }
  const auto home = finder.ask();
  std::map<Shared<JobOptions>, Shared<JobOptions>> settled;
  for (auto& job : jobs) {
    if (!stages(job)) continue;
    auto& known = settled[job.program.options];
    if (!known) {
      auto options = *job.program.options;
      options.staging = share(Staging{options.staging->inputs, options.staging->outputs, home});
      known = share(std::move(options));
    }
    job.program.options = known;
  }
}

}  // namespace rota
