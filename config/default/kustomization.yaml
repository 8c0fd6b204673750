apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hawser-system
labels:
  # By this label Hawser knows its own install, which it never prunes.
  - pairs:
      app.kubernetes.io/name: hawser
resources:
  - ../crd
  - ../rbac
  - ../manager
