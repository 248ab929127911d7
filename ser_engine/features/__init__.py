"""From audio to one vector per utterance."""
