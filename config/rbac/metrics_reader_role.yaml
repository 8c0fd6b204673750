# Bind this to whoever scrapes the manager's metrics.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hawser-metrics-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
