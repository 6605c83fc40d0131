#pragma once

#include "core/messages/message.hpp"
#include "core/model/errors.hpp"

namespace rota::actors {

/// Runs a step that serves a client's request. If the step throws, the client gets a `Failure` and
/// the instance goes on. Returns false in that case.
template <class Step>
bool try_to_answer(const Caller& caller, Outbox& out, Step step) {
  try {
    step();
    return true;
  } catch (const InputError& error) {
    out.reply(caller, Failure{error.what(), true});
  } catch (const std::exception& error) {
    out.reply(caller, Failure{error.what(), false});
  }
  return false;
}

}  // namespace rota::actors
