apiVersion: hawser.dev/v1alpha1
kind: Render
metadata:
  labels:
    app.kubernetes.io/name: hawser
    app.kubernetes.io/managed-by: kustomize
  name: render-sample
spec:
  # TODO(user): Add fields here
