"""The steps by which a person changes a folder, each of which leaves the rest where it was."""
