#pragma once

#include <type_traits>

/// Lists all of a struct's members in their wire order, from which the codec derives its msgpack
/// form. These forms are also stored in journals: append new members, and never reorder or remove
/// one.
///
/// A list that leaves a member out does not compile, because a structured binding must have one
/// name for each member.
#define ROTA_FIELDS(...)                                                              \
  ROTA_FIELD_ORDER(__VA_ARGS__)                                                       \
  void check_that_every_member_is_listed() const {                                    \
    __VA_OPT__([[maybe_unused]] const auto& [__VA_ARGS__] = *this;)                   \
    static_assert(__VA_OPT__(true ||) std::is_empty_v<std::decay_t<decltype(*this)>>, \
                  "ROTA_FIELDS must list every member");                              \
  }

/// Does the same without the check, so that the list can name members of members. The struct must
/// then have a check of its own, as `JobOptions` has in option_rules.cpp.
#define ROTA_FIELD_ORDER(...)             \
  template <class Visitor>                \
  void with_fields(Visitor visit) {       \
    visit(__VA_ARGS__);                   \
  }                                       \
  template <class Visitor>                \
  void with_fields(Visitor visit) const { \
    visit(__VA_ARGS__);                   \
  }
