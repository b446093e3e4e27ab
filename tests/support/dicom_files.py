"""Small DICOM files with given frames."""

from pathlib import Path

import numpy as np
import pydicom
from pydicom import encaps, uid


def write(name, samples, syntax=uid.ExplicitVRLittleEndian, frames=None, bits=None, **elements):
    """Describes `samples`, of frames x rows x columns x samples, and stores them or `frames`."""
    dataset = pydicom.Dataset()
    dataset.file_meta = pydicom.dataset.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    dataset.SOPInstanceUID = uid.generate_uid(entropy_srcs=[name])
    dataset.NumberOfFrames, dataset.Rows, dataset.Columns, dataset.SamplesPerPixel = samples.shape
    dataset.PhotometricInterpretation = "MONOCHROME2" if samples.shape[3] == 1 else "RGB"
    dataset.PlanarConfiguration = 0
    dataset.BitsAllocated = 8 * samples.itemsize
    dataset.BitsStored = bits or dataset.BitsAllocated
    dataset.HighBit = dataset.BitsStored - 1
    dataset.PixelRepresentation = int(np.issubdtype(samples.dtype, np.signedinteger))
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    if frames is not None:
        dataset.PixelData = encaps.encapsulate([bytes(f) for f in frames], fragments_per_frame=2)
    elif syntax == uid.RLELossless:
        dataset.compress(syntax, samples.squeeze(), encoding_plugin="pydicom")
    else:
        dataset.PixelData = samples.tobytes()
    Path(name).parent.mkdir(exist_ok=True)
    dataset.save_as(name, enforce_file_format=True)
    return name
