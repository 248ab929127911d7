\{\cm[ringBuffers{?}:the file of that name]}

; The ring buffers end here. These levels wait for the line spectral pairs, so they must hold a whole clip.
[intens:cIntensity]
writer.levelconf.isRb = 0
writer.levelconf.growDyn = 1

[mfcc:cMfcc]
writer.levelconf.isRb = 0
writer.levelconf.growDyn = 1

[vo:cVectorOperation]
writer.levelconf.isRb = 0
writer.levelconf.growDyn = 1

; A clip's spectra leave in one block, and come back as 11 kHz frames for the linear predictor.
[componentInstances:cComponentManager]
instance[spectra].type = cExternalSink
instance[resampled].type = cExternalSource

[spectra:cExternalSink]
reader.dmLevel = fftc
blocksize = \cm[frames{1}:the clip's number of frames]

[resampled:cExternalSource]
writer.dmLevel = resampled
writer.levelconf.isRb = 0
writer.levelconf.growDyn = 1
period = 0.01
fieldNames[0] = resampled
fieldSizes[0] = 275

[lpc:cLpc]
reader.dmLevel = resampled

; A component can't be removed, so the stock resampler is left two samples to compute, which nothing reads.
[res:cSpecResample]
targetFs = 80
