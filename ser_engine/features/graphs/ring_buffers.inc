\{\cm[output{?}:the sink for the features]}

; Levels inherit their input's buffer, and the audio's grows, so every frame and spectrum of a clip would be kept.
[fr25:cFramer]
writer.levelconf.isRb = 1
writer.levelconf.growDyn = 0
writer.levelconf.nT = 5

[fr40:cFramer]
writer.levelconf.isRb = 1
writer.levelconf.growDyn = 0
writer.levelconf.nT = 5
