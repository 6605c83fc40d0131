#pragma once

/// Lists a struct's members in their wire order, from which the codec derives its msgpack form.
/// These forms are also stored in journals: append new members, never reorder or remove one.
#define ROTA_FIELDS(...)                  \
  template <class Visitor>                \
  void with_fields(Visitor visit) {       \
    visit(__VA_ARGS__);                   \
  }                                       \
  template <class Visitor>                \
  void with_fields(Visitor visit) const { \
    visit(__VA_ARGS__);                   \
  }
