# The three links that an Application composes, written out.
apiVersion: hawser.dev/v1alpha1
kind: Source
metadata:
  name: sample-chain
spec:
  project: samples
  url: https://github.com/hawser-cd/hawser.git
  interval: 5m
---
apiVersion: hawser.dev/v1alpha1
kind: Render
metadata:
  name: sample-chain
spec:
  project: samples
  sources:
    - sourceRef:
        name: sample-chain
      path: examples/guestbook/base
  destination:
    name: in-cluster
    namespace: sample-chain
---
apiVersion: hawser.dev/v1alpha1
kind: Sync
metadata:
  name: sample-chain
spec:
  project: samples
  renderRef:
    name: sample-chain
  destination:
    name: in-cluster
    namespace: sample-chain
  syncPolicy:
    automated:
      prune: true
    syncOptions:
      - CreateNamespace=true
  deletionPolicy: Foreground
