apiVersion: hawser.dev/v1alpha1
kind: Source
metadata:
  labels:
    app.kubernetes.io/name: hawser
    app.kubernetes.io/managed-by: kustomize
  name: source-sample
spec:
  # TODO(user): Add fields here
