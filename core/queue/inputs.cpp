// What is learned of a job's inputs after its submission. Its dependencies may make them, so they
// are looked for only as its tasks become ready.
#include "core/queue/queue.hpp"

namespace rota::queue {

bool Queue::awaits_inputs(const Job& job) {
  const auto& options = job.options();
  return options.staging && !options.staging->inputs.empty() && !options.staging->home.empty() &&
         !options.dependencies.empty();
}

void Queue::look_for_inputs(const Job& job, Outbox& out) {
  auto& search = input_searches_[job.id];
  if (!search.asked.empty()) return;
  const auto& staging = *job.options().staging;
  const auto at_once = std::max<std::size_t>(most_paths_to_find / staging.inputs.size(), 1);
  search.asked = (unhindered(job) - search.found).first(static_cast<std::uint32_t>(at_once));
  if (search.asked.empty()) return;
  FindInputs question{staging.home, {}, job.id};
  search.asked.for_each([&](Position position) {
    for (auto& input : inputs_of(job.program, job.id, position))
      question.paths.push_back(std::move(input.path));
  });
  out.send(Role::file_server, std::move(question));
}

void Queue::on_inputs_found(const InputsFound& answer, Outbox& out) {
  auto* job = jobs_.find(answer.job);
  const auto search = input_searches_.find(answer.job);
  if (job == nullptr || search == input_searches_.end()) return;
  std::vector<Position> positions;
  auto found = std::exchange(search->second.asked, {});
  found.for_each([&](Position position) { positions.push_back(position); });
  std::map<Position, std::string> missing;
  for (const auto& [place, problem] : answer.problems) {
    const auto nth = place / job->options().staging->inputs.size();
    if (nth >= positions.size()) continue;
    missing.try_emplace(positions[nth], problem);
    found.erase(positions[nth]);
  }
  search->second.found += found;
  for (auto& [position, problem] : missing) {
    if (!unhindered(*job).contains(position)) continue;
    // As an attempt on no worker, so that the record names the file.
    const TaskId task{job->id, position};
    mark_running(*job, position);
    conclude({task,
              {.id = AttemptId{take_numbers()},
               .number = jobs_.history(task).attempts + 1,
               .request = job->options().request,
               .start = now_}},
             {.outcome = Outcome::missing_input, .message = std::move(problem), .end = now_}, out);
  }
  jobs_.stir(*job);
  must_lend_ = true;
}

bool Queue::seek_larger_disk(Job& job, const Request& granted, const Result& result, Outbox& out) {
  const auto bytes = result.staged ? result.staged->oversize_bytes : 0;
  if (bytes <= granted.worker_disk_bytes || job.options().origin) return false;
  auto options = job.options();
  options.request.worker_disk_bytes = std::max(options.request.worker_disk_bytes, bytes);
  if (!describe_misfit(options.request).empty()) return false;
  if (options == job.options()) return true;
  Withdrawal withdrawal{.verb = Verb::update};
  change_options(job, std::move(options), withdrawal);
  withdraw(std::move(withdrawal), out);
  return true;
}

}  // namespace rota::queue
