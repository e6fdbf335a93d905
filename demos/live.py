"""Print the emotion as it changes: from the camera and microphone, or from a recording.

python demos/live.py [RECORDING]
"""

import sys

import affectfusion

source = affectfusion.Replay(sys.argv[1]) if len(sys.argv) > 1 else affectfusion.Devices()
shown = {}
for prediction in affectfusion.load().stream(source):
    if prediction.label and shown.get(prediction.person) != prediction.label:
        shown[prediction.person] = prediction.label
        print(f"{prediction.end:5.1f} s  person {prediction.person}: {prediction.label}")
