"""Score a folder, and sum up how many seconds each file spends in each emotion.

python demos/batch.py FOLDER
"""

import sys

import affectfusion

rows = affectfusion.load().score(sys.argv[1]).to_pandas()
rows["seconds"] = rows.end - rows.start
print(rows.pivot_table("seconds", "file", "label", "sum", fill_value=0).round(1).to_string())
