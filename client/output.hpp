// Reads and follows the output of a job's tasks.
#pragma once

#include "client/client.hpp"
#include "client/listing.hpp"
#include "core/messages/task_files.hpp"

namespace rota::client {

/// With `request.follow` and `may_wait`, the page comes only once there is something new.
OutputPage next_output_page(Client& client, const ReadOutput& request, bool may_wait);

/// Makes the request ask for what comes after that page, and says whether more can come.
bool advance_past(const OutputPage& page, ReadOutput& request);

/// Returns the file to which `--output` or `--error` sent a stream of the task's attempt with that
/// number, or of its latest. The path is empty if the instance has the output, or if there is no
/// such attempt. Throws if a later job has taken over the file.
OutputFile output_file_of(Client& client, const TaskRow& task, Stream stream,
                          std::optional<std::uint32_t> number, WorkerHosts& hosts);

}  // namespace rota::client
