#pragma once

#include "actors/journal/output_store.hpp"

namespace rota::actors {

/// Returns the next page of a job's output, task by task. The page is empty if the client has had
/// all that there is. Throws `InputError` for an unknown id or attempt.
OutputPage read_output(Store& store, OutputStore& output, const ReadOutput& request);

}  // namespace rota::actors
