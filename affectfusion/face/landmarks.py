"""Names for the landmarks of MediaPipe's 478-point face mesh.

Each number is a row of a (478, 3) mesh. Left and right are the picture's, not the person's.
"""

# Indices into the (left, right) pairs below.
LEFT = 0
RIGHT = 1

# Landmarks on the midline, from top to bottom.
FOREHEAD = 10
GLABELLA = 9
NOSE_BRIDGE = 168
NOSE_TIP = 1
NOSE_BASE = 2
PHILTRUM = 164
UPPER_LIP_TOP = 0
UPPER_LIP_INNER = 13
LOWER_LIP_INNER = 14
LOWER_LIP_BOTTOM = 17
BELOW_LOWER_LIP = 18
ABOVE_CHIN = 200
CHIN = 152

# Contours. A left one and its right one list mirror-image landmarks in the same order.
# An eye runs from the outer corner along the upper lid, and back along the lower.
LEFT_EYE = [33, 160, 159, 158, 133, 153, 145, 144]
RIGHT_EYE = [263, 387, 386, 385, 362, 380, 374, 373]
# A brow runs along its upper edge, from the outer end to the inner.
LEFT_BROW = [70, 63, 105, 66, 107]
RIGHT_BROW = [300, 293, 334, 296, 336]
# The lips run from the left corner along the upper lip, and back along the lower.
OUTER_LIPS = [61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91]
INNER_LIPS = [78, 81, 13, 311, 308, 402, 14, 178]
# The jaw runs from left to right.
JAW = [132, 172, 150, CHIN, 379, 397, 361]

# (left, right) pairs.
BROW_OUTER_ENDS = (LEFT_BROW[0], RIGHT_BROW[0])
BROW_MIDDLES = (LEFT_BROW[2], RIGHT_BROW[2])
BROW_INNER_ENDS = (LEFT_BROW[4], RIGHT_BROW[4])
EYE_OUTER_CORNERS = (LEFT_EYE[0], RIGHT_EYE[0])
UPPER_LIDS = (LEFT_EYE[2], RIGHT_EYE[2])
EYE_INNER_CORNERS = (LEFT_EYE[4], RIGHT_EYE[4])
LOWER_LIDS = (LEFT_EYE[6], RIGHT_EYE[6])
IRISES = (468, 473)
NOSE_WINGS = (129, 358)
CHEEKS = (205, 425)
MOUTH_CORNERS = (OUTER_LIPS[0], OUTER_LIPS[6])

# Groups of landmarks.
NOSE = [NOSE_BRIDGE, 195, NOSE_TIP, NOSE_BASE, *NOSE_WINGS]
LEFT_EYE_CORNERS = [EYE_OUTER_CORNERS[LEFT], EYE_INNER_CORNERS[LEFT]]
RIGHT_EYE_CORNERS = [EYE_OUTER_CORNERS[RIGHT], EYE_INNER_CORNERS[RIGHT]]
EYE_CORNERS = [*LEFT_EYE_CORNERS, *RIGHT_EYE_CORNERS]
LEFT_MOUTH_HALF = [MOUTH_CORNERS[LEFT], 40, 37, 84, 91, 78, 81, 178]
RIGHT_MOUTH_HALF = [MOUTH_CORNERS[RIGHT], 270, 267, 314, 321, 308, 311, 402]

# Groups on the left side only. To measure the right side, mirror the mesh.
LEFT_INNER_BROW = [BROW_INNER_ENDS[LEFT], 55]
LEFT_OUTER_BROW = [63, BROW_OUTER_ENDS[LEFT], 53]
LEFT_BROW_ARCH = [63, 53]
LEFT_LID_FOLD = [27]
LEFT_CHEEK = [50, CHEEKS[LEFT], 101]
LEFT_NOSTRIL = [NOSE_WINGS[LEFT], 98]
LEFT_UPPER_LIP_EDGE = [37, 39]
LEFT_LOWER_JAW = [172, 150]
# The outer and inner edges of both lips, from the midline outwards. Each row of four runs from top
# to bottom. The last row is the outer and the inner corner.
LEFT_LIP_EDGES = [
    *(UPPER_LIP_TOP, UPPER_LIP_INNER, LOWER_LIP_INNER, LOWER_LIP_BOTTOM),
    *(37, 82, 87, 84),
    *(39, 81, 178, 181),
    *(40, 80, 88, 91),
    *(MOUTH_CORNERS[LEFT], 78),
]

# Landmarks that expression barely moves: eye corners, temples and the sides of the face.
RIGID_LEFT = [*LEFT_EYE_CORNERS, 21, 162, 127, 234]
RIGID_RIGHT = [*RIGHT_EYE_CORNERS, 251, 389, 356, 454]
RIGID = [*RIGID_LEFT, *RIGID_RIGHT, FOREHEAD, NOSE_BRIDGE, NOSE_BASE]

# The 62 landmarks that describe an expression. Stored models depend on their order.
EXPRESSIVE = [
    *LEFT_BROW,
    *RIGHT_BROW,
    *LEFT_EYE,
    *RIGHT_EYE,
    *OUTER_LIPS,
    *INNER_LIPS,
    *NOSE,
    *JAW,
    *CHEEKS,
    GLABELLA,
]

# Polylines for drawing a face: the eyes and lips as closed rings, and the brows.
OUTLINES = [
    *([*ring, ring[0]] for ring in (LEFT_EYE, RIGHT_EYE, OUTER_LIPS, INNER_LIPS)),
    LEFT_BROW,
    RIGHT_BROW,
]
