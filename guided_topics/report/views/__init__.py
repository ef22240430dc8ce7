"""The sections of a report. Each is a function of an `Analysis`."""
