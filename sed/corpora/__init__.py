"""Where labelled audio comes from: corpus folders, the official corpora, toy sounds, and the mixers."""
