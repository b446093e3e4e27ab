// The C interface's result of a load or of a loader, and the options that the two share.
#pragma once

#include "api/c/calls.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): this is C's name.
struct pixrush_loaded {
  explicit pixrush_loaded(pixrush::Loaded loaded);
  // This describes the first view, and holds the others.
  explicit pixrush_loaded(const pixrush::LoaderBatch& batch);

  pixrush_tensors tensors;
  std::vector<pixrush::Error> errors;
  std::vector<std::string> warnings;
  std::vector<std::string> keys;
  std::vector<std::vector<pixrush_augment_step>> steps;
  std::vector<std::vector<std::optional<std::vector<std::uint8_t>>>> members;
  std::vector<std::vector<pixrush_bytes>> member_bytes;
  std::vector<std::shared_ptr<const void>> owners;
  std::vector<pixrush_loaded_row> rows;  // The rows point into the members above.
  std::vector<std::unique_ptr<pixrush_loaded>> other_views;

 private:
  pixrush_loaded(const pixrush::LoaderBatch& batch, const pixrush::ViewBatch& view);
};

namespace pixrush::c {

LoadOptions load_options_of(const pixrush_load_options* options, const pixrush_context* context);

}  // namespace pixrush::c
