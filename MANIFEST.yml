title: gr-semcom
version: 0.2.0
brief: Semantic communication for GNU Radio, from simulation to the air
tags:
  - sdr
  - semantic communication
  - machine learning
  - PyTorch
  - beam prediction
  - SigMF
author:
  - The gr-semcom maintainers
copyright_owner:
  - The gr-semcom maintainers
license: GPL-3.0-or-later
gr_supported_version:
  - "3.10"
description: |-
  Puts a learned code or a beam predictor into GNU Radio. One line replaces the channel layer of a PyTorch model
  with a link over USRPs, Soapy radios, a simulated channel or a SigMF recording. The blocks bring framing and
  synchronisation, and steer a phased array from cameras and positions. Nothing has been tested on hardware yet.
file_format: 1
