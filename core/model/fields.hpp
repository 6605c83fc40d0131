#pragma once

#include <tuple>

/// Lists a struct's members in their wire order, from which the codec derives its msgpack form.
/// These forms are also stored in journals: append new members, never reorder or remove one.
#define ROTA_FIELDS(...)                          \
  auto fields() { return std::tie(__VA_ARGS__); } \
  auto fields() const { return std::tie(__VA_ARGS__); }
