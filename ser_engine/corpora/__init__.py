"""From folders, zips and manifests to a checked table of utterances."""
