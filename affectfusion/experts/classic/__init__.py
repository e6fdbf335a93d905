"""Fourteen experts that follow published methods. The shipped model uses none of them.

They follow summaries of the papers and are not replications. `docs/experts.md` compares them.
"""
