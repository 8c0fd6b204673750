# This rule is not used by the project hawser itself.
# It is provided to allow the cluster admin to help manage permissions for users.
#
# Grants full permissions ('*') over hawser.dev.
# This role is intended for users authorized to modify roles and bindings within the cluster,
# enabling them to delegate specific permissions to other users or groups as needed.

apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: hawser
    app.kubernetes.io/managed-by: kustomize
  name: source-admin-role
rules:
- apiGroups:
  - hawser.dev
  resources:
  - sources
  verbs:
  - '*'
- apiGroups:
  - hawser.dev
  resources:
  - sources/status
  verbs:
  - get
