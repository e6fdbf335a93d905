"""See what an expert of your own brings.

python demos/own_expert.py CORPUS
"""

import sys
import tempfile
from pathlib import Path

import affectfusion
from affectfusion.experts import register_file

register_file(Path(__file__).with_name("head_motion.py"))
with tempfile.TemporaryDirectory() as folder:
    config = Path(folder, "config.toml")
    config.write_text('base = "default"\n[experts.head_motion]')
    metrics = affectfusion.evaluate(sys.argv[1], config=config)
for name, figures in {**metrics["experts"], "fused": metrics["fused"]}.items():
    print(f"{name}: UAR {figures['uar']:.2f}")
