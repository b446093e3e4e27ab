#pragma once

#include <initializer_list>
#include <random>

namespace pixrush::test {

// Gives the same numbers for a seed on every platform, which the standard distributions do not.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  unsigned bits() { return static_cast<unsigned>(engine_()); }
  // The range includes both ends.
  int between(int min, int max) {
    return min + static_cast<int>(bits() % static_cast<unsigned>(max - min + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }

 private:
  std::mt19937 engine_;
};

}  // namespace pixrush::test
