// These functions work out which files one rank of an attempt reads and writes.
#pragma once

#include "core/messages/task_files.hpp"
#include "core/messages/working.hpp"
#include "core/model/placeholders.hpp"

namespace rota::worker {

/// Returns whether the path names a device, or a descriptor that the worker has open.
bool is_device_path(std::string_view path);

/// Returns the file that a stream of a task goes to, or an empty path if it goes to the instance.
std::string output_path(const JobOptions& options, Stream stream, const JobRef& id,
                        const Table* row, const std::string& host);

/// Describes that file, with what is needed to decide whether to empty it or append to it.
OutputFile describe_log(const JobOptions& options, Stream stream, const TaskValues& values,
                        std::uint32_t attempt, const std::string& host);
std::array<OutputFile, 2> describe_output_files(const Launch& launch, const TaskValues& values,
                                                const WorkerInfo& worker);

/// Returns null if the job stages no files.
Shared<Sandbox> describe_sandbox(const Launch& launch, std::uint32_t rank, const TaskValues& values,
                                 const WorkerInfo& worker, InstanceId instance);

}  // namespace rota::worker
