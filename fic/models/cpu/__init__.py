"""Optional speed-ups for CPUs, and the only code that uses torch's private interfaces.

Each is checked against the plain form when the model loads, and gives way to it on any doubt.
"""
