"""Measure the default recipe on a corpus, then train a model on all of it.

python demos/train.py CORPUS OUTPUT_FOLDER
"""

import sys
from pathlib import Path

import affectfusion

corpus, folder = sys.argv[1], Path(sys.argv[2])
metrics = affectfusion.evaluate(corpus, folder / "evaluation", config="default")
for name in ("face", "voice", "fused"):
    print(f"{name}: UAR {metrics[name]['uar']:.2f} on speakers it never saw")
affectfusion.train(corpus, folder / "model")
print("Labels:", *affectfusion.load(folder / "model").labels)
