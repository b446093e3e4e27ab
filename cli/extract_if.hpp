#pragma once

#include <functional>
#include <vector>

namespace pixrush::cli {

// Takes the items for which the predicate holds out of the list. Both lists keep their order.
template <class Item, class Predicate>
std::vector<Item> extract_if(std::vector<Item>& items, const Predicate& predicate) {
  std::vector<Item> extracted;
  std::vector<Item> rest;
  for (Item& item : items) {
    (std::invoke(predicate, item) ? extracted : rest).push_back(std::move(item));
  }
  items = std::move(rest);
  return extracted;
}

}  // namespace pixrush::cli
