#include "actors/journal/state_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "actors/journal/checksum.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

constexpr std::size_t most_plugin_states = 16;
constexpr const char* state_extension = ".state";

/// This is the content of a state's file.
struct StateFile {
  std::string state;  ///< This is the encoded `PluginState`.
  std::int32_t checksum = 0;
  ROTA_FIELDS(state, checksum)
};

PluginState read_state(const Path& file) {
  // The rest of the file is the plugin's path and the name of its format.
  constexpr std::uintmax_t most_file_bytes = PluginState::most_bytes + 65'536;
  const auto name = file.filename().string();
  if (std::error_code missing; file_size(file, missing) > most_file_bytes && !missing)
    return {.problem = fmt::format("the file {} is too large: the most is {} bytes", name,
                                   PluginState::most_bytes)};
  const auto bytes = os::try_read_file(file);
  if (!bytes)
    return {.problem = "the file " + name + " cannot be read: " + os::system_error_text()};
  const auto content = transport::try_decode<StateFile>(*bytes);
  auto state = content && content->checksum == checksum_of(content->state)
                   ? transport::try_decode<PluginState>(content->state)
                   : std::nullopt;
  if (!state || state->plugin.empty()) return {.problem = "the file " + name + " is damaged"};
  return std::move(*state);
}

}  // namespace

PluginStates read_plugin_states(const os::Folder& folder) {
  std::vector<std::pair<std::filesystem::file_time_type, Path>> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator{folder.path(), ignored}) {
    if (entry.path().extension() == state_extension && entry.is_regular_file(ignored))
      files.emplace_back(entry.last_write_time(ignored), entry.path());
  }
  std::ranges::sort(files, std::greater{});
  PluginStates states;
  for (const auto& [time, file] : files) {
    auto state = read_state(file);
    if (states.size() < most_plugin_states) {
      states.emplace(file.stem(), std::move(state));
    } else if (state.problem.empty()) {
      remove(file, ignored);
    }
  }
  return states;
}

Path StateWriter::file_of(const PluginState& state) const {
  return folder_.path() / (PluginState::name_for(state.plugin) + state_extension);
}

// The file is not synced, because the journal's commits would have to wait for that. After a loss
// of power, the plugin has an earlier state or begins afresh.
bool StateWriter::write(const PluginState& state) {
  StateFile content{.state = transport::encode(state)};
  content.checksum = checksum_of(content.state);
  const auto file = file_of(state);
  const auto draft = Path{file} += ".new";
  const auto written = os::try_open(draft, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  if (written && os::write_all(written.get(), transport::encode(content)) &&
      std::rename(draft.c_str(), file.c_str()) == 0)
    return true;
  problem_ = file.filename().string() + " cannot be written: " + os::system_error_text();
  unlink(draft.c_str());
  return false;
}

void StateWriter::on_news(const StateNews& news) {
  unstored_.erase(news.state.plugin);
  if (news.kind == StateNews::Kind::set_aside) {
    std::error_code ignored;
    rename(file_of(news.state), file_of(news.state) += "-set-aside", ignored);
  } else if (!write(news.state)) {
    unstored_.emplace(news.state.plugin, news.state);
  }
}

TimePoint StateWriter::retry(TimePoint now, Outbox& out) {
  if (unstored_.empty()) return next_try_ = never;
  if (next_try_ == never) {
    out.notice("a plugin's state is not stored yet, because " + problem_);
  } else if (now < next_try_) {
    return next_try_;
  }
  std::erase_if(unstored_, [&](const auto& entry) { return write(entry.second); });
  return next_try_ = now + std::chrono::seconds{1};
}

}  // namespace rota::actors
