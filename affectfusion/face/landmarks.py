"""Names for the points of MediaPipe's 478-point mesh.

Left and right are the picture's. Paired lists run in mirrored order.
"""

FOREHEAD, GLABELLA, NOSE_BRIDGE, NOSE_TIP, NOSE_BASE, CHIN = 10, 9, 168, 1, 2, 152
UPPER_LIP_TOP, UPPER_LIP_INNER, LOWER_LIP_INNER, LOWER_LIP_BOTTOM = 0, 13, 14, 17
MOUTH_CORNERS = (61, 291)
NOSE_WINGS = (129, 358)
CHEEKS = (205, 425)
IRISES = (468, 473)

# From the outer corner along the upper lid, and back along the lower.
LEFT_EYE = [33, 160, 159, 158, 133, 153, 145, 144]
RIGHT_EYE = [263, 387, 386, 385, 362, 380, 374, 373]
# From the outer end to the inner.
LEFT_BROW = [70, 63, 105, 66, 107]
RIGHT_BROW = [300, 293, 334, 296, 336]
# From the left corner along the upper lip, and back along the lower.
OUTER_LIPS = [61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91]
INNER_LIPS = [78, 81, 13, 311, 308, 402, 14, 178]
NOSE = [NOSE_BRIDGE, 195, NOSE_TIP, NOSE_BASE, *NOSE_WINGS]
JAW = [132, 172, 150, CHIN, 379, 397, 361]

# Points that expression barely moves: eye corners, temples and the sides of the face.
RIGID_LEFT = [33, 133, 21, 162, 127, 234]
RIGID_RIGHT = [263, 362, 251, 389, 356, 454]
RIGID = [*RIGID_LEFT, *RIGID_RIGHT, FOREHEAD, NOSE_BRIDGE, NOSE_BASE]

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

# Lines that show a face in a few strokes.
OUTLINES = [
    *([*ring, ring[0]] for ring in (LEFT_EYE, RIGHT_EYE, OUTER_LIPS, INNER_LIPS)),
    LEFT_BROW,
    RIGHT_BROW,
]
