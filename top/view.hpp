#pragma once

#include "top/actions.hpp"
#include "top/canvas.hpp"
#include "top/watcher.hpp"

namespace rota::top {

/// Holds what the user has chosen to see, answers the keys, and lays out the screen.
/// Invariant: a key acts on the id that is marked on the screen, however the list has changed.
class View {
 public:
  View(client::Destination instance, Size size);

  void on_resize(Size size);
  void on_news(News news);
  /// Returns the request to send, if the key has made one.
  std::optional<Control> on_key(int key);

  bool is_closed() const { return is_closed_; }
  Wish wish() const;
  Lines lines() const;

 private:
  enum class Page : std::uint8_t { jobs, log, workers, help };

  /// Holds the user's place in one instance of the tree.
  struct Place {
    client::Destination instance;
    std::optional<JobRef> chosen;
    std::set<JobId> opened;
    int first_entry = 0;
    int first_worker = 0;
  };

  /// Says how many lines each part of the screen has, with its heading.
  struct Heights {
    int workers = 0;
    int jobs = 0;
    int pane = 0;
  };

  Place& place() { return places_.back(); }
  const Place& place() const { return places_.back(); }
  Heights heights() const;
  int lines_back() const { return page_ == Page::log ? log_lines_back_ : 0; }
  const Entry* chosen() const { return picture_ ? picture_->find(place().chosen) : nullptr; }
  /// Moves the mark by that many lines, and scrolls so that it stays on the screen.
  void move_mark(int lines);
  void scroll(int lines);
  void turn_to(Page page) { page_ = page_ == page ? Page::jobs : page; }
  void enter();
  void go_back();
  Line title_line() const;
  Line bottom_line() const;

  Size size_;
  Page page_ = Page::jobs;
  std::vector<Place> places_;  ///< The last one is shown, and the others are its ancestors.
  std::optional<Picture> picture_;
  std::optional<Action> unconfirmed_;
  std::string problem_;
  std::string notice_;
  bool is_closed_ = false;
  bool has_had_a_key_ = false;
  int log_lines_back_ = 0;
};

}  // namespace rota::top
