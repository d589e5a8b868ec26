apiVersion: v2
name: camera-server
description: Deals MJPEG cameras out over GPU nodes, and serves them denoised, masked and scaled
version: 2.1.0
appVersion: 2.1.0
# A pod learns its number from a label that came with 1.28.
kubeVersion: ">= 1.28.0-0"
