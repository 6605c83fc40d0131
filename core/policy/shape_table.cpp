#include "core/policy/shape_table.hpp"

#include <algorithm>
#include <utility>

namespace rota::policy {
namespace {

bool has_with_or_apart(const Shape& shape) {
  const auto& rules = *shape.request.rules;
  return !rules.with.empty() || !rules.apart.empty();
}

}  // namespace

Shape& ShapeTable::acquire(const Request& request) {
  auto [place, is_new] = shapes_.try_emplace(request);
  auto& shape = place->second;
  if (is_new) {
    shape.request = request;
    shape.serial = ++latest_serial_;
    shape.excludable = bits_excludable_by(*request.rules);
    if (request.rules) {
      shape.rules_hash = std::hash<std::string>{}(request.rules->text()) | 1U;
      register_ties(shape);
      auto& shared = shortlists_[request.rules->require];
      if (shared.shapes++ == 0) shared.workers = workers_.shortlist(request.rules->require);
      shape.shortlist = shared.workers;
    }
    review(shape);
  }
  return acquire(shape);
}

void ShapeTable::release(Shape& shape) {
  ROTA_ASSERT(shape.users > 0);
  if (--shape.users > 0) return;
  if (shape.request.rules) {
    forget_ties(shape);
    const auto shared = find_existing(shortlists_, shape.request.rules->require);
    if (--shared->second.shapes == 0) shortlists_.erase(shared);
  }
  shapes_.erase(find_existing(shapes_, shape.request));
}

void ShapeTable::renew_shortlist(Shape& shape) const {
  shape.shortlist = existing(shortlists_, shape.request.rules->require).workers;
  shape.memo.scanned_at = 0;  // `scanned` counts places in the old list.
}

bool ShapeTable::review(Shape& shape) {
  // The answer depends on this flag, so the flag is set on trial first.
  const bool avoided = std::exchange(shape.avoids_failing_workers, workers_.has_failing_workers());
  auto until = workers_.placeable_until(shape);
  if (shape.avoids_failing_workers && !until && !workers_.has_only_failing_workers()) {
    shape.avoids_failing_workers = false;
    until = workers_.placeable_until(shape);
  }
  if (until && *until != never) next_review_ = std::min(next_review_, *until + Duration{1});
  const bool has_turned = avoided != shape.avoids_failing_workers;
  if (has_turned) shape.memo = {};
  return std::exchange(shape.placeable, until.has_value()) != until.has_value() || has_turned;
}

bool ShapeTable::review_all() {
  bool changed = false;
  next_review_ = never;
  for (auto& [require, shared] : shortlists_) shared.workers = workers_.shortlist(require);
  for (auto& [request, shape] : shapes_) {
    if (request.rules) renew_shortlist(shape);
    if (review(shape)) changed = true;
  }
  return changed;
}

void ShapeTable::register_ties(Shape& shape) {
  if (has_with_or_apart(shape)) ++tied_shapes_;
  for (const auto& tie : shape.request.rules->with) shapes_by_with_tag_[tie.tag].insert(&shape);
}

void ShapeTable::forget_ties(Shape& shape) {
  if (has_with_or_apart(shape)) --tied_shapes_;
  for (const auto& tie : shape.request.rules->with) {
    // Two ties may have one tag, and then the first of them has removed the shape.
    const auto shapes = shapes_by_with_tag_.find(tie.tag);
    if (shapes == shapes_by_with_tag_.end()) continue;
    shapes->second.erase(&shape);
    if (shapes->second.empty()) shapes_by_with_tag_.erase(shapes);
  }
}

bool ShapeTable::is_company(const Shape& shape) const {
  return std::ranges::any_of(shape.request.rules->tags,
                             [&](const auto& tag) { return shapes_by_with_tag_.contains(tag); });
}

bool ShapeTable::on_started_or_ended(const Shape& shape) {
  bool is_wanted = false;
  for (const auto& tag : shape.request.rules->tags) {
    if (!shapes_by_with_tag_.contains(tag)) continue;
    changed_tags_.insert(tag);
    is_wanted = true;
  }
  return is_wanted;
}

bool ShapeTable::review_company() {
  bool changed = false;
  for (const auto& tag : std::exchange(changed_tags_, {})) {
    const auto shapes = shapes_by_with_tag_.find(tag);
    if (shapes == shapes_by_with_tag_.end()) continue;
    for (auto* shape : shapes->second) {
      if (review(*shape)) changed = true;
    }
  }
  return changed;
}

void ShapeTable::check_invariants() const {
  std::size_t tied = 0;
  for (const auto& [request, shape] : shapes_) {
    ROTA_ASSERT(shape.users > 0);
    if (!request.rules) continue;
    if (has_with_or_apart(shape)) ++tied;
    for (const auto& tie : request.rules->with)
      ROTA_ASSERT(std::ranges::count(existing(shapes_by_with_tag_, tie.tag), &shape) == 1);
  }
  ROTA_ASSERT(tied == tied_shapes_);
  for (const auto& [tag, shapes] : shapes_by_with_tag_)
    ROTA_ASSERT(!shapes.empty() && shapes.size() <= tied);
}

}  // namespace rota::policy
