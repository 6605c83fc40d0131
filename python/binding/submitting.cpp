#include <fmt/core.h>

#include "cli/command_specs.hpp"
#include "client/submit.hpp"
#include "client/values.hpp"
#include "config/job/data_options.hpp"
#include "core/model/errors.hpp"
#include "python/binding/operations.hpp"
#include "transport/codec.hpp"

namespace rota::binding {
namespace {

void refuse_options_of_commands(const config::Options& options) {
  for (const char* name : {"array", "each-line", "each-row", "null", "file", "commands"}) {
    if (options.has(name))
      throw InputError(fmt::format("--{} is for commands: `map` makes an array of calls", name));
  }
  for (const char* name : {"nodes", "ranks"}) {
    if (options.has(name))
      throw InputError(fmt::format("--{} is for commands: a call runs in one process", name));
  }
  if (options.has("wait")) throw InputError("--wait is for commands: `result` waits for a call");
}

/// Reads the jobs of one submission. The question's first part holds the bytes of all its templates
/// and payloads, which its jobs name by their places. Each further part is a stored value.
class BatchReader {
 public:
  explicit BatchReader(const Question& question) : fields_(question.fields) {
    auto rest = question.parts.at(0);
    for (const auto& size : fields_.at("sizes")) {
      pieces_.push_back(rest.substr(0, size.get<std::size_t>()));
      rest.remove_prefix(pieces_.back().size());
    }
    for (const auto& value : fields_.at("values"))
      values_.push_back({stored_value_of(value), question.parts.at(values_.size() + 1)});
    for (const auto& entry : fields_.at("stored")) {
      auto& stored = stored_[entry.at(0).get<std::size_t>()];
      for (const auto& place : entry.at(1))
        stored.push_back(values_.at(place.get<std::size_t>()).value);
    }
  }

  const std::vector<client::ValueToStore>& values() const { return values_; }

  std::vector<NewJob> jobs() {
    std::vector<NewJob> commons;
    for (const auto& common : fields_.at("commons")) commons.push_back(read_common(common));
    std::vector<NewJob> all;
    for (const auto& entry : fields_.at("jobs")) {
      auto& job = all.emplace_back(commons.at(entry.at(0).get<std::size_t>()));
      const auto first = entry.at(1).get<std::size_t>();
      PayloadList arguments;
      for (auto place = first; place < first + job.program.options->indices.tasks(); ++place)
        arguments.push_back(pieces_.at(place), stored_of(place));
      job.program.arguments = share(std::move(arguments));
    }
    return all;
  }

 private:
  std::vector<StoredValue> stored_of(std::size_t place) const {
    const auto found = stored_.find(place);
    return found == stored_.end() ? std::vector<StoredValue>{} : found->second;
  }

  Shared<Payload> payload_at(const Json& place) {
    const auto nth = place.get<std::size_t>();
    auto& payload = payloads_[nth];
    if (!payload) payload = share(Payload{std::string{pieces_.at(nth)}, stored_of(nth)});
    return payload;
  }

  /// Reads all of a job but its arguments, which several jobs may have in common.
  NewJob read_common(const Json& common) {
    const auto place = common.at("template").get<std::size_t>();
    if (!templates_.contains(place))
      templates_[place] = transport::decode<NewJob>(pieces_.at(place));
    auto job = templates_[place];
    auto options = *job.program.options;
    auto calls = *options.calls;
    calls.setup = payload_at(common.at("setup"));
    calls.function = payload_at(common.at("function"));
    calls.label = common.at("label").get<std::string>();
    calls.has_stored_arguments = common.at("has_stored_arguments").get<bool>();
    for (const auto& input : common.at("inputs")) {
      calls.inputs.push_back({.on = job_ref_of(input), .is_local = input.at(2).get<bool>()});
      options.dependencies.push_back(calls.inputs.back());
    }
    const auto count = common.at("array").get<std::uint32_t>();
    if (count > 0) options.indices.append(0, 1, count);
    options.spread = options.spread && count > 0;
    options.calls = share(std::move(calls));
    job.program.options = share(std::move(options));
    if (job.name.empty())
      job.name = common.at("name").get<std::string>().substr(0, config::longest_name);
    return job;
  }

  const Json& fields_;
  std::vector<std::string_view> pieces_;
  std::vector<client::ValueToStore> values_;
  std::map<std::size_t, std::vector<StoredValue>> stored_;
  std::map<std::size_t, Shared<Payload>> payloads_;
  std::map<std::size_t, NewJob> templates_;
};

}  // namespace

Answer make_template(Connection& connection, const Question& question) {
  const auto call = cli::parse_command_line(question.words());
  refuse_options_of_commands(call.options);
  const auto common = config::make_template(
      call.options,
      config::Submitter::current(connection.is_private() ? config::Submitter::InSandbox::stay
                                                         : config::Submitter::InSandbox::leave));
  if (common.options->staging) config::check_staging(common);
  auto options = *common.options;
  const auto& fields = question.fields;
  options.calls = share(Calls{.executor = fields.at("executor").get<std::uint64_t>(),
                              .version = fields.at("version").get<std::string>(),
                              .states_python = fields.at("states_python").get<bool>(),
                              .setup = share(Payload{}),
                              .function = share(Payload{})});
  return {.bytes = transport::encode(NewJob{.name = common.name,
                                            .program = {.command = join_words(call.operands),
                                                        .options = share(std::move(options)),
                                                        .environment = common.environment}})};
}

Answer describe_argument(Connection& /*connection*/, const Question& question) {
  return {{{"value", json_of(client::describe_argument(question.parts.at(0)))}}};
}

Answer submit_calls(Connection& connection, const Question& question) {
  auto& client = connection.client();
  BatchReader batch{question};
  client::store_values(client, batch.values());
  std::vector<std::string> warnings;
  // No larger worker will ever join a private instance.
  const auto if_too_large =
      connection.is_private() ? client::IfTooLarge::refuse : client::IfTooLarge::wait;
  const auto first = client::submit(client, batch.jobs(), if_too_large,
                                    [&](const std::string& text) { warnings.push_back(text); });
  try {
    client::release_values(client, batch.values());
  } catch (const Error& error) {
    warnings.emplace_back(error.what());  // The jobs are durable, and the pins end by themselves.
  }
  return {{{"first", raw(first)}, {"warnings", warnings}}};
}

}  // namespace rota::binding
