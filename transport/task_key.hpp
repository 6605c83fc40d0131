// A worker's key cannot submit, but the worker's tasks must be able to. So each instance has a task
// key, which its workers pass on to its tasks. Together with a worker's key, it counts as a
// client's key for that instance.
#pragma once

#include <string>

#include "core/model/fields.hpp"
#include "os/fd.hpp"

namespace rota::transport {

/// A task's client sends this with each frame.
struct TaskKey {
  std::string path;
  std::string value;
  ROTA_FIELDS(path, value)
};

}  // namespace rota::transport
