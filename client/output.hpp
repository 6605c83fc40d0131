// Reads and follows the output of a job's tasks.
#pragma once

#include "client/client.hpp"
#include "client/listing.hpp"

namespace rota::client {

/// Visits each page of the job's output. With `request.follow`, it waits until the job has ended.
void for_each_output_page(Client& client, ReadOutput request,
                          const std::function<void(const OutputPage&)>& visit);

/// Makes the request ask for what comes after that page, and says whether more can come. It is for
/// a caller that has an event loop of its own.
bool advance_past(const OutputPage& page, ReadOutput& request);

/// Returns the file to which `--output` or `--error` sent a stream of the task's attempt with that
/// number, or of its latest. The path is empty if the instance has the output, or if there is no
/// such attempt. Throws if a later job has taken over the file.
std::string output_file_of(Client& client, const TaskRow& task, Stream stream,
                           std::optional<std::uint32_t> number, WorkerHosts& hosts);

}  // namespace rota::client
