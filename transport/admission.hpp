#pragma once

namespace rota {

/// From now on, connections that would leave this process too few descriptors for its own files are
/// closed at once. Their clients try again.
void limit_connections();

}  // namespace rota
