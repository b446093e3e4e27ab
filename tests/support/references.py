"""imagecodecs, whose last release for Python 3.11 lacks some options."""

import inspect

import imagecodecs
import pytest


def encoded_with(encode, samples, **options):
    """Skips the test if the installed release lacks one of the options."""
    if missing := options.keys() - inspect.signature(encode).parameters.keys():
        pytest.skip(f"imagecodecs {imagecodecs.__version__} lacks the option {missing.pop()}")
    return bytes(encode(samples, **options))


def jpegls_of(samples):
    """That release's own buffer is too small for noise."""
    return bytes(imagecodecs.jpegls_encode(samples, out=2 * samples.nbytes + 1024))
