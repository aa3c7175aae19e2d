"""From a file to evaluations. `files.read_file` tells the formats apart."""
