# This rule is not used by the project hawser itself.
# It is provided to allow the cluster admin to help manage permissions for users.
#
# Grants permissions to create, update, and delete resources within the hawser.dev.
# This role is intended for users who need to manage these resources
# but should not control RBAC or manage permissions for others.

apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: hawser
    app.kubernetes.io/managed-by: kustomize
  name: source-editor-role
rules:
- apiGroups:
  - hawser.dev
  resources:
  - sources
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - hawser.dev
  resources:
  - sources/status
  verbs:
  - get
