"""A trained model: its experts' heads, their late fusion, and its folder on disk.

To learn how experts and branches are fused, read `stacker.py` and then `branch_stacker.py`.
`scales.py` does the same for continuous ratings. All three are fitted in `training/fitting`.
"""
