#include "transport/task_key.hpp"

#include "transport/key_ring.hpp"

namespace rota::transport {

std::string task_key(const Path& keys_file, const std::string& instance_path) {
  return KeyRing{keys_file}.task_key_of(instance_path);
}

}  // namespace rota::transport
