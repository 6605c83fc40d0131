#pragma once

#include <numeric>
#include <rota/sizes.hpp>

namespace rota::plugin {

/// Finds the cheapest set of items whose sizes together cover a need. That is hard in general, so
/// the search begins with the items that cost the least for what they give, and is cut short.
class CheapestCover {
 public:
  struct Item {
    Size size;
    double cost = 0;
  };

  /// Returns the places of the chosen items, or nothing if not even all of them cover the need.
  static std::optional<std::vector<std::size_t>> find(const Size& need,
                                                      const std::vector<Item>& items) {
    CheapestCover search{need, items};
    search.go_on(0, need, 0);
    return std::move(search.best_);
  }

 private:
  static constexpr std::size_t most_steps = 5000;

  CheapestCover(const Size& need, const std::vector<Item>& items)
      : items_(items), steps_(most_steps + items.size()) {
    std::vector<double> prices;
    for (const auto& item : items) {
      const auto gain = gain_of(item.size, need);
      if (gain > 0) order_.push_back(prices.size());
      prices.push_back(gain > 0 ? item.cost / gain : 0);
    }
    std::ranges::stable_sort(order_, {}, [&](std::size_t place) { return prices[place]; });
    rest_.resize(order_.size() + 1);
    for (auto nth = order_.size(); nth-- > 0;)
      rest_[nth] = Size{rest_[nth + 1]}.add(items[order_[nth]].size, 1);
  }

  /// Returns the sum of the fractions of the need that the size covers.
  static double gain_of(const Size& size, const Size& need) {
    double sum = 0;
    for (std::size_t kind = 0; kind < Size::kinds; ++kind) {
      if (need[kind] > 0) sum += std::min(size[kind] / need[kind], 1.0);
    }
    return sum;
  }

  /// Tries the ways to cover what is `left` with the items from the `first` in `order_` on.
  void go_on(std::size_t first, const Size& left, double cost) {
    if (Size{}.covers(left)) {
      best_ = chosen_;
      best_cost_ = cost;
      return;
    }
    const Size* tried = nullptr;
    for (auto nth = first; steps_ > 0 && nth < order_.size() && rest_[nth].covers(left); ++nth) {
      --steps_;
      const auto& item = items_[order_[nth]];
      // Of two equal sizes, the earlier costs no more.
      if ((tried != nullptr && *tried == item.size) || gain_of(item.size, left) == 0 ||
          (best_ && cost + item.cost >= best_cost_))
        continue;
      tried = &item.size;
      chosen_.push_back(order_[nth]);
      go_on(nth + 1, Size{left}.add(item.size, -1), cost + item.cost);
      chosen_.pop_back();
    }
  }

  const std::vector<Item>& items_;
  std::vector<std::size_t> order_;
  std::vector<Size> rest_;  ///< Each of these sums the items from that place in `order_` on.
  std::size_t steps_;
  std::vector<std::size_t> chosen_;
  std::optional<std::vector<std::size_t>> best_;
  double best_cost_ = 0;
};

}  // namespace rota::plugin
