"""The one resolver, which joins sheets, corrections and side files to recordings and people.

Its rule: a row reaches exactly whom it names, and what is ambiguous is refused with its cause.
"""
