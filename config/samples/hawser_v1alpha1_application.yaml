apiVersion: hawser.dev/v1alpha1
kind: Application
metadata:
  labels:
    app.kubernetes.io/name: hawser
    app.kubernetes.io/managed-by: kustomize
  name: application-sample
spec:
  # TODO(user): Add fields here
