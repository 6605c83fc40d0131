#pragma once

#include <string>

#include "core/messages/message.hpp"

namespace rota::client {

/// Answers a client's requests in place of an instance that does not run. Only `rotad` has the code
/// that reads a journal, so it supplies this.
class Records {
 public:
  Records() = default;
  Records(const Records&) = delete;
  Records& operator=(const Records&) = delete;
  virtual ~Records() = default;

  /// `path` names a descendant, or is empty. Throws an `Error` for a request that needs an
  /// instance.
  virtual Message answer(const std::string& path, const Message& request) = 0;
};

}  // namespace rota::client
