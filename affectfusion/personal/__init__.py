"""Personalisation: adapting a trained model to one person, without training it again.

A `Profile` stores the mean features of the person's labelled segments. Each is an *exemplar*, from
a calibration, or a *correction* of one misclassified segment. `AdaptedModel` applies it in three
steps: speaker normalisation by the neutral baseline, kernel regression on the exemplars, and
nearest-neighbour adaptation to the corrections. `Personaliser` decides which person in a recording
the profile is applied to.
"""
