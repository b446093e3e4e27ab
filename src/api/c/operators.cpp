// What the C interface's operators share: tensors, workspaces and run options.
#include "api/c/calls.hpp"

namespace pixrush::c {

static_assert(kHaveNoPadding<pixrush_tensor, pixrush_run_options>);

RunOptions run_options_of(const pixrush_run_options* run, Device served) {
  const pixrush_run_options theirs = read_options(run);
  RunOptions ours{.device = device_named(theirs.device),
                  .engine = engine_named(theirs.engine),
                  .stream = static_cast<Stream>(theirs.stream),
                  .out = outputs_of(theirs.out, theirs.out_count, served)};
  for (const auto& tensor :
       read_array(theirs.out_tensors, theirs.out_tensor_count, "out_tensors")) {
    ours.out_tensors.push_back(from_c(tensor, served));
  }
  if (theirs.workspace != nullptr) {
    ours.workspace = *theirs.workspace;
  }
  return ours;
}

}  // namespace pixrush::c

using namespace pixrush::c;

size_t pixrush_tensors_size(const pixrush_tensors* tensors) {
  return tensors != nullptr ? tensors->all.size() : 0;
}

pixrush_status pixrush_tensors_entries(const pixrush_tensors* tensors, pixrush_tensor* entries,
                                       size_t count, pixrush_error** error) {
  return guarded(error, [&] {
    check_entry_count(required(tensors, "tensors").all.size(), count);
    write_array(entries, count, "the entries", [&](size_t i) { return to_c(tensors->all[i]); });
  });
}

pixrush_status pixrush_tensors_read(const pixrush_tensors* tensors, size_t index, void* to,
                                    size_t bytes, void* stream, pixrush_error** error) {
  using namespace pixrush;
  return guarded(error, [&] {
    if (index >= required(tensors, "tensors").all.size()) {
      fail(ErrorKind::invalid_argument, "there is no tensor ", index);
    }
    const Tensor& tensor = tensors->all[index];
    if (bytes != tensor.view().bytes()) {
      fail(ErrorKind::invalid_argument, "the tensor has ", tensor.view().bytes(),
           " bytes, and not ", bytes);
    }
    if (bytes > 0) {
      std::memcpy(&required(static_cast<char*>(to), "to"),
                  tensor.copy(Device::cpu(), static_cast<Stream>(stream)).data(), bytes);
    }
  });
}

void pixrush_tensors_free(pixrush_tensors* tensors) { take_back(tensors); }

pixrush_status pixrush_workspace_create(pixrush_workspace** workspace, pixrush_error** error) {
  return hand_out(workspace, error, [] { return pixrush_workspace{}; });
}

size_t pixrush_workspace_bytes(const pixrush_workspace* workspace) {
  return workspace != nullptr ? workspace->bytes() : 0;
}

void pixrush_workspace_free(pixrush_workspace* workspace) { take_back(workspace); }
