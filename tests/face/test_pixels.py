"""Our few operations on pixels, against the libraries that we do without."""

import cv2
import numpy as np
import pytest
from skimage.feature import local_binary_pattern

from affectfusion.face.texture import equalised_thumbnails, local_binary_patterns
from affectfusion.media.pictures import read_picture
from affectfusion.media.pixels import thumbnail, to_grey
from affectfusion.sample import PORTRAIT


@pytest.fixture(scope="module")
def face():
    return read_picture(PORTRAIT)[70:166, 180:276]


def test_grey_is_opencvs(face):
    assert np.abs(to_grey(face).astype(int) - cv2.cvtColor(face, cv2.COLOR_RGB2GRAY)).max() <= 1


def test_local_binary_patterns_are_scikit_images(face):
    expected = local_binary_pattern(to_grey(face), 8, 2, "nri_uniform")
    assert (local_binary_patterns(to_grey(face)[None])[0] == expected).mean() > 0.999


def test_thumbnails_are_opencvs(face):
    small = cv2.resize(to_grey(face), (48, 48), interpolation=cv2.INTER_AREA)
    assert 255 * equalised_thumbnails(to_grey(face)[None], 48)[0] == pytest.approx(
        cv2.equalizeHist(small), abs=1
    )


def test_a_thumbnail_that_samples_every_pixel_is_opencvs_mean(face):
    wide = face.repeat(2, axis=1)
    means = cv2.resize(wide.astype(np.float32), (32, 32), interpolation=cv2.INTER_AREA)
    assert thumbnail(wide, 32, 3) == pytest.approx(means.transpose(2, 0, 1), abs=1e-3)
