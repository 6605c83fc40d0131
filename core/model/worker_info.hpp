#pragma once

#include <map>
#include <string>

#include "core/model/ids.hpp"
#include "core/model/resources.hpp"

namespace rota {

/// A worker's registration.
struct WorkerInfo {
  WorkerId id{};
  std::string name;
  bool name_is_default = false;  ///< Then the instance adds a number to make it unique.
  std::string host;
  std::int32_t pid = 0;
  Resources capacity;
  bool can_pin = false;  ///< Each declared CPU is a real one.
  std::map<std::string, std::string> labels;
  bool drained = false;
  bool emulated = false;
  std::int64_t cores_milli = 0;  ///< What it may really use, whatever it declares.

  TimePoint ends = never;  ///< When it will leave, by the instance's clock.

  ROTA_FIELDS(id, name, name_is_default, host, pid, capacity, can_pin, labels, drained, emulated,
              cores_milli, ends)
};

}  // namespace rota
