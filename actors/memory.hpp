#pragma once

namespace rota::actors {

/// Gives the system back the memory that the allocator holds unused. The allocator would otherwise
/// keep it until the process is busy again.
void release_free_memory();

}  // namespace rota::actors
