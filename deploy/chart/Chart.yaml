apiVersion: v2
name: unmoor
description: unmoor's workers and HTTP API, and its account on a Karmada or KubeFleet hub
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.25.0-0'
