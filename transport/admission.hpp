// Keeps a crowd of clients from using up the scheduler's descriptors.
#pragma once

namespace rota::transport {

/// From now on, connections that would leave this process too few descriptors for its own files are
/// turned away. Their peers see a mismatch of security mechanisms, and try again.
void limit_connections();

/// Says whether a connection has one of the last few descriptors that connections may take. Those
/// are reserved for brief requests.
bool is_in_reserve(int descriptor);

}  // namespace rota::transport
