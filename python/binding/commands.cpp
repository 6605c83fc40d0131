#include "cli/commands/commands.hpp"

#include "cli/command_specs.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "client/waiting.hpp"
#include "core/model/assert.hpp"
#include "python/binding/operations.hpp"

namespace rota::binding {

Answer run_command(Connection& /*connection*/, const Question& question) {
  const auto call = cli::parse_command_line(question.words());
  // `rotad` cannot replace this process, so Python starts the program instead.
  if (cli::needs_rotad(call)) return {{{"needs_rotad", true}}};
  cli::CapturedOutput output;
  const int status = not_null(cli::find_command(call.command)).handler(call);
  return {{{"status", status}, {"complaints", output.complaints}}, std::move(output.printed)};
}

Answer locate_instance(Connection& connection, const Question& question) {
  connection.locate(cli::parse_command_line(question.words()),
                    question.fields.at("may_start").get<bool>());
  const auto& place = connection.destination();
  return {{{"is_private", connection.is_private()}},
          join_words({place.access_file ? "" : place.folder.string(),
                      place.access_file.value_or("").string(), place.at})};
}

Answer settle_on_instance(Connection& connection, const Question& /*question*/) {
  connection.settle();
  return {};
}

Answer check_instance(Connection& connection, const Question& /*question*/) {
  return {{{"is_current", connection.is_current()}}};
}

Answer wait_for_jobs(Connection& connection, const Question& question) {
  auto& client = connection.client();
  const auto targets = question.words().empty()
                           ? std::vector<Target>{}
                           : client::choose_tasks(client, cli::parse_selector(question.words()));
  const Duration patience{question.fields.at("microseconds").get<std::int64_t>()};
  const auto tasks =
      client.await(Wait{.targets = targets, .patience = patience}, Wait{.targets = targets}).tasks;
  if (tasks.unfinished() == 0 && tasks.unsuccessful() > 0) client::mark_reported(client, targets);
  cli::CapturedOutput output;
  cli::print_json(tasks);
  return {.bytes = std::move(output.printed)};
}

}  // namespace rota::binding
