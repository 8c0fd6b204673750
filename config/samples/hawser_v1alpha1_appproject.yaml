apiVersion: hawser.dev/v1alpha1
kind: AppProject
metadata:
  labels:
    app.kubernetes.io/name: hawser
    app.kubernetes.io/managed-by: kustomize
  name: appproject-sample
spec:
  # TODO(user): Add fields here
