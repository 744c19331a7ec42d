apiVersion: v2
name: bbpool
description: 5G NR baseband processing on a pool of GPUs
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.25.0-0"
