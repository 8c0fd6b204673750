apiVersion: hawser.dev/v1alpha1
kind: Sync
metadata:
  labels:
    app.kubernetes.io/name: hawser
    app.kubernetes.io/managed-by: kustomize
  name: sync-sample
spec:
  # TODO(user): Add fields here
