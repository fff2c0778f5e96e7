"""Optional speed-ups for CPUs, and the only code that uses torch's private interfaces.

Whatever uses one is checked against the plain form before its first use, and gives way to it on any doubt.
"""
