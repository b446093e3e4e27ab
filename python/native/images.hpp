// Images on their way into a call, and out of it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pixrush/pixrush.hpp"
#include "python/native/array.hpp"

namespace pixrush::python {

// What a pixrush.Image holds.
struct HeldImage {
  Image image;
  std::shared_ptr<Memory> memory;
  bool borrowed = false;  // Whether that was given as `out`.
};

Array array_of(const HeldImage& held);

// A context without a GPU cannot tell a GPU's addresses from the host's, so this throws for it.
void check_reach(const Context& context, Device device, std::string_view role);

// The images as one array with a first axis for them, or without that if `stacked` is false and
// there is one. Empty unless they are alike and evenly spaced in one allocation. Any stream may
// read them from now on.
std::optional<Array> share_as_array(const std::vector<const HeldImage*>& images, bool stacked);

// The images, arrays and Nones of one argument.
class Images {
 public:
  struct Reading {
    std::optional<Mode> mode;
    bool channels_first = false;
    bool is_output = false;
    std::optional<Stream> stream;  // If the call names one.
  };

  // Each item is one image.
  Images(const nb::list& items, const Reading& reading);
  // One array. Its first axis counts images if `stacked`, or if it has four.
  Images(nb::handle array, bool stacked, const Reading& reading);

  [[nodiscard]] const ImageList& list() const { return list_; }
  [[nodiscard]] const std::vector<ImageView>& views() const { return views_; }
  // Of an output.
  [[nodiscard]] const std::shared_ptr<Memory>& memory(size_t index) const {
    return outputs_.at(index);
  }
  [[nodiscard]] const Operand& operand() const { return operand_; }
  [[nodiscard]] size_t size() const { return views_.size(); }
  [[nodiscard]] bool is_single() const { return single_; }
  [[nodiscard]] bool any_pinned() const { return any_pinned_; }
  [[nodiscard]] bool any_bare() const { return any_bare_; }
  // Whether the mode or the layout would be wrong for an Image among them, which has its own.
  [[nodiscard]] bool any_misdescribed() const { return any_misdescribed_; }
  // The GPU that any of them is on, or else the host.
  [[nodiscard]] Device device() const { return device_; }

 private:
  void add_image(const HeldImage& held, const Reading& reading);
  void add_array(Array array, bool stacked, const Reading& reading);
  void note_device(Device device, const Reading& reading);

  ImageList list_;
  std::vector<ImageView> views_;
  std::vector<Keeper> keepers_;
  std::vector<std::shared_ptr<Memory>> outputs_;
  Operand operand_;
  Device device_ = Device::cpu();
  bool any_located_ = false;
  bool single_ = false;
  bool any_pinned_ = false;
  bool any_bare_ = false;
  bool any_misdescribed_ = false;
};

}  // namespace pixrush::python
