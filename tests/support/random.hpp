#pragma once

#include <initializer_list>
#include <random>

namespace pixrush::test {

// The same numbers for a seed everywhere, which the standard distributions do not promise.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  unsigned bits() { return static_cast<unsigned>(engine_()); }
  // Both ends included.
  int between(int least, int most) {
    return least + static_cast<int>(bits() % static_cast<unsigned>(most - least + 1));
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
