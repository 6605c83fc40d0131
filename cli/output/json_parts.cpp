#include "cli/output/json_parts.hpp"

#include <fmt/core.h>

#include "cli/output/terminal.hpp"

namespace rota::cli {

std::string json_line(const Json& object) {
  // JSON cannot carry bytes that are not UTF-8, which a file's name may have.
  auto line = object.dump(-1, ' ', false, Json::error_handler_t::replace);
  // JSON allows U+0080 to U+009F as they are, but some terminals obey them.
  for (auto place = line.find('\xc2'); place != std::string::npos;
       place = line.find('\xc2', place + 1)) {
    const auto code = static_cast<unsigned char>(line[place + 1]);
    if (code < 0xa0) line.replace(place, 2, fmt::format("\\u{:04x}", code));
  }
  return line + "\n";
}

void print_line(const Json& object) { print(json_line(object)); }

Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

Json seconds(std::optional<WallTime> time) {
  return time ? Json(in_seconds(time->time_since_epoch())) : Json();
}

Json amount(std::int64_t milli) {
  return milli % whole == 0 ? Json(milli / whole) : Json(static_cast<double>(milli) / whole);
}

Json json_of(const Resources& resources) {
  auto named = Json::object();
  for (const auto& [name, count] : resources.named) named[name] = count;
  return {{"cpus", amount(resources.cpus_milli)},
          {"mem", resources.mem_bytes},
          {"gpus", amount(resources.gpus_milli)},
          {"disk", resources.disk_bytes},
          {"resources", named}};
}

Json json_of(const Settings& settings) {
  auto parameters = Json::object();
  for (const auto& [name, value] : settings.values) {
    switch (value.form) {
      case Value::Form::number: parameters[name] = value.number; break;
      case Value::Form::flag: parameters[name] = value.number != 0; break;
      case Value::Form::ratio: parameters[name] = amount(value.number); break;
      case Value::Form::text: parameters[name] = value.text; break;
    }
  }
  return {{"preset", settings.preset}, {"plugin", settings.plugin}, {"parameters", parameters}};
}

Json json_of(const std::vector<JobRef>& ids) {
  auto list = Json::array();
  for (const auto& id : ids) list.push_back(id.text());
  return list;
}

Json columns_of(const TaskRow& task) {
  auto cells = Json::object();
  for (std::size_t nth = 0; task.row && nth < task.row->columns.size(); ++nth) {
    if (const auto& name = task.row->columns[nth]; !name.empty())
      cells[name] = task.row->cells[nth];
  }
  return cells;
}

}  // namespace rota::cli
