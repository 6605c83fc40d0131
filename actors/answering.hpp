#pragma once

#include "core/messages/message.hpp"
#include "core/model/errors.hpp"

namespace rota::actors {

/// Serves a request, whose failure is its client's to hear of and must not end the instance.
/// Returns false if it has failed.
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
