#include "cli/formats/jpeg2000/handler.hpp"

#include "cli/metadata/transfer.hpp"

namespace pixrush::cli {

constinit const FormatHandler kJpeg2000Handler = {
    .format = Format::jpeg2000,
    .holds_alpha = true,
    .holds_cmyk = true,
    .widest_type = DType::int16,
    .complete_options = [](EncodeOptions& /*options*/,
                           std::optional<InputKind> /*input*/) { return FileKind::jpeg2000; },
    .fit_metadata = fit_to_encoder,
};

}  // namespace pixrush::cli
