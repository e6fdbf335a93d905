"""Take weights/perception's voice-activity detector from Silero's own wheel.

pip download --no-deps silero-vad==6.2.0
python tools/copy_silero.py silero_vad-6.2.0-*.whl
"""

import sys
from pathlib import Path
from zipfile import ZipFile

FOLDER = Path(__file__).parents[1] / "weights" / "perception"

with ZipFile(sys.argv[1]) as wheel:
    for name, source in (
        ("silero_vad.onnx", "silero_vad/data/silero_vad_16k_op15.onnx"),
        ("LICENSE.silero", "silero_vad-6.2.0.dist-info/licenses/LICENSE"),
    ):
        (FOLDER / name).write_bytes(wheel.read(source))
