#pragma once

#include "actors/journal/output_store.hpp"

namespace rota::actors {

/// The next page of a job's output, task by task. It may be empty, if the reader has had it all.
/// An unknown id or attempt is an `InputError`.
OutputPage read_output(Store& store, OutputStore& output, const ReadOutput& request);

}  // namespace rota::actors
