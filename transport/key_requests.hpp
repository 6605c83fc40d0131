// Carries out `rota access` for the hub.
#pragma once

#include "transport/rights.hpp"

namespace rota::transport {

struct KeyAnswer {
  Message reply;
  std::string notice;  ///< This is a line for the log. It is empty if nothing has changed.
};

/// Answers one of the requests that the request table gives to the hub. A request that cannot be
/// carried out gets a `Failure`. `rights` is not valid afterwards.
KeyAnswer answer_key_request(Message& request, const Rights& rights, KeyRing& keys);

}  // namespace rota::transport
