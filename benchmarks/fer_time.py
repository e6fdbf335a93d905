"""Run by speed.py in fer's own environment: its CPU seconds on every frame, and on every third."""

import sys
import time

import cv2
from fer.fer import FER

cv2.setNumThreads(1)
detector, video = FER(), cv2.VideoCapture(sys.argv[1], cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
assert detector.detect_emotions(video.read()[1])
input("loaded\n")
began, calls = time.process_time(), []
while (frame := video.read()[1]) is not None:
    before = time.process_time()
    detector.detect_emotions(frame)
    calls.append(time.process_time() - before)
total = time.process_time() - began
print(total, total - sum(calls) + sum(calls[::3]))
