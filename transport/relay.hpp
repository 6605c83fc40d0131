#pragma once

#include "transport/wire.hpp"

namespace rota::transport {

/// Wraps a client's request, so that the instance passes it on to its descendant at that path.
inline Envelope relayed_to(const std::string& path, const Envelope& request) {
  return {.from = request.from,
          .to = {Role::child_router},
          .request = request.request,
          .message = Relay{.path = path, .client = request.from, .frame = to_frame(request)}};
}

}  // namespace rota::transport
